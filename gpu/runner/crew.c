#include "gpu/runner/crew.h"

#include <poll.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/text.h"

/* A child times its own waits, and knows more about why one failed. Let it speak first. */
#define GRACE_NS SHK_SECOND

/* A result that has come in stands: a child may still hang or crash on its way out. */
static void blame(const shk_crew_t *crew, const shk_hand_t *hand, shk_device_outcome_t outcome,
                  const char *reason) {
  shk_device_result_t *result =
      shk_device_results_find(crew->results, hand->latest.device, hand->latest.check);
  if (result != NULL && result->outcome == SHK_DEVICE_NOT_RUN) {
    result->outcome = outcome;
    shk_format(result->reason, sizeof(result->reason), "%s", reason);
  }
}

void shk_crew_add(shk_crew_t *crew, shk_order_t *order) {
  shk_hand_t *hand = &crew->hands[crew->count++];
  *hand = (shk_hand_t){
      .latest = {.device = (uint32_t)__builtin_ctz(order->senders),
                 .check = (shk_device_check_t)__builtin_ctz(order->request.checks),
                 .allowed_ns = SHK_SETUP_TIMEOUTS * order->request.timeout_ns},
      .heard_ns = shk_clock_ns(),
  };
  shk_error_t error = {""};
  if (shk_child_start(crew->runner, SHK_NOTE_RUN, order, &hand->child, &error) != SHK_OK) {
    blame(crew, hand, SHK_DEVICE_UNUSABLE, error.text);
  }
}

static bool dismiss(shk_crew_t *crew, shk_hand_t *hand, char *how, size_t size) {
  hand->ticket = 0;
  if (crew->has_turn == hand) {
    crew->has_turn = NULL;
  }
  return shk_child_end(crew->runner, &hand->child, how, size);
}

static void on_closed(shk_crew_t *crew, shk_hand_t *hand) {
  char how[64];
  char reason[SHK_ERROR_SIZE];
  const bool crashed = dismiss(crew, hand, how, sizeof(how));
  shk_format(reason, sizeof(reason), "the process that drove it %s", how);
  blame(crew, hand, crashed ? SHK_DEVICE_CRASHED : SHK_DEVICE_UNUSABLE, reason);
}

static void on_silence(shk_crew_t *crew, shk_hand_t *hand, int64_t polled_ns) {
  const int64_t allowed_ns = hand->latest.allowed_ns + GRACE_NS;
  if (hand->ticket != 0 || polled_ns - hand->heard_ns <= allowed_ns) {
    return;
  }
  char how[64];
  char reason[SHK_ERROR_SIZE];
  (void)dismiss(crew, hand, how, sizeof(how));
  shk_format(reason, sizeof(reason), "no progress for %g s; the process that drove it %s",
             shk_seconds(allowed_ns), how);
  blame(crew, hand, SHK_DEVICE_HUNG, reason);
}

static void store(const shk_crew_t *crew, const shk_device_result_t *result) {
  shk_device_result_t *slot = shk_device_results_find(crew->results, result->device, result->check);
  if (slot != NULL) {
    *slot = *result;
  }
}

static void on_readable(shk_crew_t *crew, shk_hand_t *hand) {
  shk_note_type_t type = SHK_NOTE_PROGRESS;
  shk_note_body_t body;
  memset(&body, 0, sizeof(body));
  if (!shk_note_receive(hand->child.socket, &type, &body)) {
    on_closed(crew, hand);
    return;
  }
  hand->heard_ns = shk_clock_ns();
  if (type == SHK_NOTE_PROGRESS) {
    hand->latest = body.progress;
  } else if (type == SHK_NOTE_WANT_TURN) {
    hand->ticket = ++crew->tickets;
  } else if (type == SHK_NOTE_END_TURN && crew->has_turn == hand) {
    crew->has_turn = NULL;
  } else if (type == SHK_NOTE_RESULT) {
    store(crew, &body.result);
  }
}

static void grant_turn(shk_crew_t *crew) {
  shk_hand_t *next = NULL;
  for (uint32_t i = 0; i < crew->count; i++) {
    shk_hand_t *hand = &crew->hands[i];
    if (hand->ticket != 0 && (next == NULL || hand->ticket < next->ticket)) {
      next = hand;
    }
  }
  if (next != NULL && crew->has_turn == NULL) {
    crew->has_turn = next;
    next->ticket = 0;
    next->heard_ns = shk_clock_ns();
    (void)shk_note_send(next->child.socket, SHK_NOTE_YOUR_TURN, NULL);
  }
}

/* Returns whether any child spoke. */
static bool listen_once(shk_crew_t *crew) {
  struct pollfd sockets[SHK_MAX_DEVICES];
  const uint32_t count = crew->count;
  for (uint32_t i = 0; i < count; i++) {
    sockets[i] = (struct pollfd){.fd = crew->hands[i].child.socket, .events = POLLIN};
  }
  /* Read before polling, so that time which we spend elsewhere is not held against a child. */
  const int64_t polled_ns = shk_clock_ns();
  const int ready = poll(sockets, count, SHK_RUNNER_POLL_MS);
  for (uint32_t i = 0; i < count && ready >= 0; i++) {
    if (sockets[i].revents != 0) {
      on_readable(crew, &crew->hands[i]);
    } else if (sockets[i].fd >= 0) {
      on_silence(crew, &crew->hands[i], polled_ns);
    }
  }
  grant_turn(crew);
  return ready > 0;
}

static bool is_working(const shk_crew_t *crew) {
  for (uint32_t i = 0; i < crew->count; i++) {
    if (crew->hands[i].child.pid != 0) {
      return true;
    }
  }
  return false;
}

bool shk_crew_finish(shk_crew_t *crew) {
  bool keeps_going = true;
  while (keeps_going && is_working(crew)) {
    keeps_going = shk_runner_keeps_going(crew->runner, listen_once(crew));
  }
  for (uint32_t i = 0; i < crew->count; i++) {
    char how[64];
    (void)dismiss(crew, &crew->hands[i], how, sizeof(how));
  }
  crew->count = 0;
  return keeps_going;
}
