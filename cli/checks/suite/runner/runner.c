#include "cli/checks/suite/runner/runner.h"

#include <poll.h>

#include "core/base/clock.h"

#define CANCEL_NS (600 * SHK_MILLISECOND)

enum { POLL_MS = 50 };

static void send_outcome(shk_suite_runner_t *runner, uint32_t test,
                         const shk_suite_outcome_t *outcome) {
  shk_event_t event = {.kind = SHK_EVENT_ENDED, .test = test};
  event.as.outcome = *outcome;
  shk_event_queue_add(&runner->suite.events, &event);
}

static void start_attempt(shk_suite_runner_t *runner, uint32_t slot) {
  char devices[SHK_DEVICE_LIST_SIZE];
  shk_accelerators_list(&runner->suite.accelerators, slot, runner->slots[slot].devices, devices);
  const uint32_t test = runner->slots[slot].test;
  shk_error_t error;
  if (shk_attempt_start(&runner->suite, test, devices, &runner->slots[slot].attempt, &error) ==
      SHK_OK) {
    runner->running++;
    return;
  }
  shk_suite_outcome_t outcome = {.kind = SHK_OUTCOME_NOT_STARTED, .is_last = true};
  (void)shk_copy_text(outcome.reason, sizeof outcome.reason, error.text);
  send_outcome(runner, test, &outcome);
}

static uint32_t devices_for(const shk_suite_test_t *test, const shk_accelerators_t *accelerators) {
  if (test->devices == SHK_DEVICES_AUTO) {
    return shk_accelerators_default_count(accelerators);
  }
  return test->devices == SHK_DEVICES_ALL ? SHK_MAX(accelerators->count + accelerators->busy, 1U)
                                          : test->devices;
}

static shk_suite_outcome_t shortage(uint32_t devices, const shk_accelerators_t *accelerators) {
  const uint32_t ours = accelerators->count + accelerators->busy;
  shk_suite_outcome_t outcome = {.kind = SHK_OUTCOME_SKIPPED, .is_last = true};
  if (devices > ours) {
    shk_format(outcome.reason, sizeof outcome.reason, "it needs %u accelerator%s, and has %u",
               devices, shk_plural(devices), ours);
  } else {
    outcome.kind = SHK_OUTCOME_BUSY;
    shk_format(outcome.reason, sizeof outcome.reason,
               "busy: it needs %u GPU%s, and other processes are using %u of %u; with "
               "--devices 0 it runs regardless",
               devices, shk_plural(devices), accelerators->busy, ours);
  }
  return outcome;
}

/* False if the next test has to wait. */
static bool start_next(shk_suite_runner_t *runner) {
  const shk_accelerators_t *accelerators = &runner->suite.accelerators;
  const shk_suite_test_t *test = &runner->suite.plan.tests[runner->next];
  const uint32_t devices = devices_for(test, accelerators);
  if (devices > accelerators->count) {
    const shk_suite_outcome_t outcome = shortage(devices, accelerators);
    send_outcome(runner, runner->next++, &outcome);
    return true;
  }
  const bool exclusive = test->devices != 1;
  if (runner->running > 0 &&
      (exclusive || runner->exclusive || runner->running == accelerators->count)) {
    return false;
  }
  uint32_t slot = 0;
  while (runner->slots[slot].attempt != NULL) {
    slot++;
  }
  runner->exclusive = exclusive;
  runner->slots[slot].test = runner->next++;
  runner->slots[slot].devices = devices;
  runner->slots[slot].reruns = test->reruns;
  start_attempt(runner, slot);
  return true;
}

static void free_slot(shk_suite_runner_t *runner, uint32_t slot) {
  shk_attempt_free(runner->slots[slot].attempt);
  runner->slots[slot].attempt = NULL;
  runner->running--;
}

static void conclude(shk_suite_runner_t *runner, uint32_t slot) {
  shk_suite_outcome_t outcome;
  shk_attempt_finish(runner->slots[slot].attempt, &outcome);
  free_slot(runner, slot);
  const bool failed = outcome.kind == SHK_OUTCOME_FAIL || outcome.kind == SHK_OUTCOME_TIMEOUT;
  outcome.is_last = !failed || runner->slots[slot].reruns == 0;
  send_outcome(runner, runner->slots[slot].test, &outcome);
  if (!outcome.is_last) {
    runner->slots[slot].reruns--;
    start_attempt(runner, slot);
  }
}

static void poll_attempts(shk_suite_runner_t *runner,
                          void (*on_end)(shk_suite_runner_t *, uint32_t)) {
  struct pollfd sources[SHK_MAX_ACCELERATORS];
  nfds_t count = 0;
  for (uint32_t slot = 0; slot < SHK_MAX_ACCELERATORS; slot++) {
    if (runner->slots[slot].attempt != NULL) {
      sources[count++] = (struct pollfd){.fd = shk_attempt_descriptor(runner->slots[slot].attempt),
                                         .events = POLLIN};
    }
  }
  (void)poll(sources, count, POLL_MS); /* all are polled, whichever woke us */
  for (uint32_t slot = 0; slot < SHK_MAX_ACCELERATORS; slot++) {
    if (runner->slots[slot].attempt != NULL && shk_attempt_poll(runner->slots[slot].attempt)) {
      on_end(runner, slot);
    }
  }
}

void shk_suite_runner_advance(shk_suite_runner_t *runner) {
  for (bool started = true; started && runner->next < runner->suite.plan.count;) {
    started = start_next(runner);
  }
  if (runner->running > 0) {
    poll_attempts(runner, conclude);
  } else if (!runner->finished) {
    runner->finished = true;
    shk_event_queue_add(&runner->suite.events, &(shk_event_t){.kind = SHK_EVENT_FINISHED});
  }
}

void shk_suite_runner_cancel(shk_suite_runner_t *runner) {
  runner->next = runner->suite.plan.count;
  for (uint32_t slot = 0; slot < SHK_MAX_ACCELERATORS; slot++) {
    if (runner->slots[slot].attempt != NULL) {
      shk_attempt_cancel(runner->slots[slot].attempt);
    }
  }
  const int64_t deadline_ns = shk_clock_ns() + CANCEL_NS;
  while (runner->running > 0 && shk_clock_ns() < deadline_ns) {
    poll_attempts(runner, free_slot);
  }
  for (uint32_t slot = 0; slot < SHK_MAX_ACCELERATORS; slot++) {
    if (runner->slots[slot].attempt != NULL) {
      free_slot(runner, slot);
    }
  }
}

void shk_suite_runner_close(shk_suite_runner_t *runner) {
  shk_suite_runner_cancel(runner);
  shk_suite_plan_free(&runner->suite.plan);
  shk_text_free(&runner->suite.events.queue);
}
