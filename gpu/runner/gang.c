#include "gpu/runner/gang.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "core/base/clock.h"
#include "core/base/text.h"

/* A child times its own waits, and knows more about why one failed. Let it speak first. */
#define GRACE_NS SHK_SECOND

/* A result that has come in stands: a child may still hang or crash on its way out. */
static void blame(const shk_gang_t *gang, const shk_hand_t *hand, shk_device_outcome_t outcome,
                  const char *reason) {
  shk_device_result_t *result =
      shk_device_results_find(gang->results, hand->latest.device, hand->latest.check);
  if (result != NULL && result->outcome == SHK_DEVICE_NOT_RUN) {
    result->outcome = outcome;
    shk_format(result->reason, sizeof(result->reason), "%s", reason);
  }
}

void shk_gang_add(shk_gang_t *gang, shk_order_t *order) {
  shk_hand_t *hand = &gang->hands[gang->count++];
  *hand = (shk_hand_t){
      .latest = {.device = (uint32_t)__builtin_ctz(order->senders),
                 .check = (shk_device_check_t)__builtin_ctz(order->request.checks),
                 .allowed_ns = SHK_SETUP_TIMEOUTS * order->request.timeout_ns},
      .heard_ns = shk_clock_ns(),
  };
  shk_error_t error = {""};
  if (shk_child_start(gang->runner, SHK_NOTE_RUN, order, &hand->child, &error) != SHK_OK) {
    blame(gang, hand, SHK_DEVICE_UNUSABLE, error.text);
  }
}

static bool dismiss(shk_gang_t *gang, shk_hand_t *hand, char *how, size_t size) {
  hand->ticket = 0;
  if (gang->has_turn == hand) {
    gang->has_turn = NULL;
  }
  return shk_child_end(gang->runner, &hand->child, how, size);
}

static void on_closed(shk_gang_t *gang, shk_hand_t *hand) {
  char how[64];
  char reason[SHK_ERROR_SIZE];
  const bool crashed = dismiss(gang, hand, how, sizeof(how));
  shk_format(reason, sizeof(reason), "the process that drove it %s", how);
  blame(gang, hand, crashed ? SHK_DEVICE_CRASHED : SHK_DEVICE_UNUSABLE, reason);
}

static void on_silence(shk_gang_t *gang, shk_hand_t *hand, int64_t polled_ns) {
  const int64_t allowed_ns = hand->latest.allowed_ns + GRACE_NS;
  if (hand->ticket != 0 || polled_ns - hand->heard_ns <= allowed_ns) {
    return;
  }
  char how[64];
  char reason[SHK_ERROR_SIZE];
  (void)dismiss(gang, hand, how, sizeof(how));
  shk_format(reason, sizeof(reason), "no progress for %g s; the process that drove it %s",
             shk_seconds(allowed_ns), how);
  blame(gang, hand, SHK_DEVICE_HUNG, reason);
}

static void store(const shk_gang_t *gang, const shk_device_result_t *result) {
  shk_device_result_t *slot = shk_device_results_find(gang->results, result->device, result->check);
  if (slot != NULL) {
    *slot = *result;
  }
}

static void on_readable(shk_gang_t *gang, shk_hand_t *hand) {
  shk_note_type_t type = SHK_NOTE_PROGRESS;
  shk_note_body_t body;
  memset(&body, 0, sizeof(body));
  if (!shk_note_receive(hand->child.socket, &type, &body)) {
    on_closed(gang, hand);
    return;
  }
  hand->heard_ns = shk_clock_ns();
  if (type == SHK_NOTE_PROGRESS) {
    hand->latest = body.progress;
  } else if (type == SHK_NOTE_WANT_TURN) {
    hand->ticket = ++gang->tickets;
  } else if (type == SHK_NOTE_END_TURN && gang->has_turn == hand) {
    gang->has_turn = NULL;
  } else if (type == SHK_NOTE_RESULT) {
    store(gang, &body.result);
  }
}

static void grant_turn(shk_gang_t *gang) {
  shk_hand_t *next = NULL;
  for (uint32_t i = 0; i < gang->count; i++) {
    shk_hand_t *hand = &gang->hands[i];
    if (hand->ticket != 0 && (next == NULL || hand->ticket < next->ticket)) {
      next = hand;
    }
  }
  if (next != NULL && gang->has_turn == NULL) {
    gang->has_turn = next;
    next->ticket = 0;
    next->heard_ns = shk_clock_ns();
    (void)shk_note_send(next->child.socket, SHK_NOTE_YOUR_TURN, NULL);
  }
}

/* Returns whether any child spoke. */
static bool listen_once(shk_gang_t *gang) {
  struct pollfd sockets[SHK_MAX_DEVICES];
  const uint32_t count = gang->count;
  for (uint32_t i = 0; i < count; i++) {
    sockets[i] = (struct pollfd){.fd = gang->hands[i].child.socket, .events = POLLIN};
  }
  /* Read before polling, so that time which we spend elsewhere is not held against a child. */
  const int64_t polled_ns = shk_clock_ns();
  const int ready = poll(sockets, count, SHK_RUNNER_POLL_MS);
  for (uint32_t i = 0; i < count && ready >= 0; i++) {
    if (gang->hands[i].child.socket < 0) {
      continue;
    }
    if (sockets[i].revents != 0) {
      on_readable(gang, &gang->hands[i]);
    } else {
      on_silence(gang, &gang->hands[i], polled_ns);
    }
  }
  grant_turn(gang);
  return ready > 0;
}

static bool is_working(const shk_gang_t *gang) {
  for (uint32_t i = 0; i < gang->count; i++) {
    if (gang->hands[i].child.pid != 0) {
      return true;
    }
  }
  return false;
}

static void wind_up_if_asked(const shk_gang_t *gang) {
  const shk_runner_t *runner = gang->runner;
  const bool asked = runner->has_enough != NULL && runner->has_enough(runner->context);
  for (uint32_t i = 0; i < gang->count && asked; i++) {
    if (gang->hands[i].child.socket >= 0) {
      (void)shutdown(gang->hands[i].child.socket, SHUT_WR);
    }
  }
}

bool shk_gang_finish(shk_gang_t *gang) {
  bool keeps_going = true;
  while (keeps_going && is_working(gang)) {
    wind_up_if_asked(gang);
    keeps_going = shk_runner_keeps_going(gang->runner, listen_once(gang));
  }
  for (uint32_t i = 0; i < gang->count; i++) {
    char how[64];
    (void)dismiss(gang, &gang->hands[i], how, sizeof(how));
  }
  gang->count = 0;
  return keeps_going;
}
