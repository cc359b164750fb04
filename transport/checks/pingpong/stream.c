#include "transport/checks/pingpong/stream.h"

#include "core/base/clock.h"

enum {
  SMALLEST_MESSAGE = 16 << 10,
  LARGEST_MESSAGE = 1 << 20,
  FEWEST_MESSAGES = 8,
  USUAL_MESSAGES = 16,
  MOST_MESSAGES = 1 << 20,
  CHECKED_ROOM = SHK_STREAM_ROOM - LARGEST_MESSAGE,
  WINDOW = 8, /* messages in flight */
  GROWTH = 8, /* from one pass to the next, at most */
  TIMED_PASSES = 2,
  DRILL_SLOWDOWN = 8,
  /* A rate limiter lets a burst through first, which must end within a stream's first quarter. */
  LEAST_TIMED_BYTES = 512 << 10,
};

/* A link on which the shortest stream takes this long is slow whatever a burst adds. */
#define SLOW_PASS_NS (100 * SHK_MILLISECOND)
#define AGREEING_SHARE 0.95

typedef struct {
  int64_t elapsed_ns;
  double bytes_per_second;
} pass_t;

/* The last messages of a stream each have a slot, and are checked. Those before them that find no
 * room all share one more, as in IMB and osu_bw: it stays in the cache, so memory sets no pace. */
static shk_slots_t slots_for(const shk_meeting_t *meeting, shk_cue_t cue) {
  return (shk_slots_t){.stride = cue.bytes,
                       .bytes = cue.bytes,
                       .count = SHK_MIN(cue.count, CHECKED_ROOM / cue.bytes),
                       .cue = meeting->cues};
}

static uint32_t slot_of(const shk_slots_t *slots, shk_cue_t cue, uint32_t message) {
  const uint32_t unchecked = cue.count - slots->count;
  return message < unchecked ? slots->count : message - unchecked;
}

static shk_cue_t cue_for(double total_bytes) {
  uint32_t bytes = SMALLEST_MESSAGE;
  while (bytes < LARGEST_MESSAGE && 2.0 * bytes * USUAL_MESSAGES <= total_bytes) {
    bytes *= 2;
  }
  const double count = SHK_MIN(total_bytes / bytes, (double)MOST_MESSAGES);
  return (shk_cue_t){.bytes = bytes, .count = SHK_MAX((uint32_t)count, (uint32_t)FEWEST_MESSAGES)};
}

static double rate_of(uint32_t messages, uint32_t bytes, int64_t elapsed_ns) {
  return (double)messages * bytes / shk_seconds(SHK_MAX(elapsed_ns, 1));
}

/* A link may let a burst through at first, which flatters the whole stream; and a receiver that
 * wakes late flatters the rest. The lower of the two rates is flattered by neither. */
static shk_status_t receive_pass(shk_meeting_t *meeting, shk_cue_t cue, pass_t *out) {
  SHK_TRY(shk_meeting_give_cue(meeting, cue));
  const shk_slots_t slots = slots_for(meeting, cue);
  shk_request_t *window[WINDOW] = {0};
  SHK_TRY(shk_meeting_await_signal(meeting));

  const uint32_t opening = (cue.count + 3) / 4;
  const int64_t start_ns = shk_clock_ns();
  int64_t settled_ns = start_ns;
  uint32_t first_slots[WINDOW];
  for (uint32_t i = 0; i < WINDOW; i++) {
    first_slots[i] = slot_of(&slots, cue, i);
  }
  SHK_TRY(shk_meeting_invite(meeting, &slots, first_slots, WINDOW, window));
  for (uint32_t i = 0; i < cue.count; i++) {
    shk_request_t **request = &window[i % WINDOW];
    SHK_TRY(shk_meeting_wait(meeting, request));
    if (i + 1 == opening) {
      settled_ns = shk_clock_ns();
    }
    if (i + WINDOW < cue.count) {
      SHK_TRY(shk_meeting_receive(meeting, &slots, slot_of(&slots, cue, i + WINDOW), request));
    }
  }
  const int64_t end_ns = shk_clock_ns();

  const double whole = rate_of(cue.count, cue.bytes, end_ns - start_ns);
  const double settled = rate_of(cue.count - opening, cue.bytes, end_ns - settled_ns);
  *out = (pass_t){.elapsed_ns = end_ns - start_ns, .bytes_per_second = SHK_MIN(whole, settled)};
  meeting->result->received_bytes += (uint64_t)cue.count * cue.bytes;
  return shk_meeting_check(meeting, &slots);
}

static bool is_long_enough(shk_cue_t cue, const pass_t *pass, int64_t wanted_ns) {
  const bool is_past_burst =
      (uint64_t)cue.bytes * cue.count >= LEAST_TIMED_BYTES || pass->elapsed_ns >= SLOW_PASS_NS;
  return (is_past_burst && pass->elapsed_ns >= wanted_ns / 2) || cue.count == MOST_MESSAGES;
}

/* Receives ever longer streams until one counts. Whatever disturbs a stream slows it, so the faster
 * of a path's two is the truer. */
static shk_status_t measure_path(shk_meeting_t *meeting, uint32_t path, shk_cue_t *cue) {
  shk_pingpong_result_t *result = meeting->result;
  const int64_t wanted_ns =
      meeting->request->pass_ns * TIMED_PASSES / SHK_MAX(result->path_count, TIMED_PASSES);
  meeting->path = path;
  for (bool counts = false; !counts;) {
    pass_t pass = {0};
    SHK_TRY(receive_pass(meeting, *cue, &pass));
    counts = is_long_enough(*cue, &pass, wanted_ns);
    if (counts && pass.bytes_per_second > result->path_bytes_per_second[path]) {
      result->received_bytes_per_second +=
          (pass.bytes_per_second - result->path_bytes_per_second[path]) / result->path_count;
      result->path_bytes_per_second[path] = pass.bytes_per_second;
      result->stream_message_bytes = cue->bytes;
    }
    const double factor = (double)wanted_ns / (double)SHK_MAX(pass.elapsed_ns, 1);
    const double bytes = SHK_MAX(1.0, SHK_MIN(factor, (double)GROWTH)) * cue->bytes * cue->count;
    *cue = cue_for(counts ? bytes : SHK_MAX(bytes, (double)LEAST_TIMED_BYTES));
  }
  return SHK_OK;
}

/* A figure needs no second stream if the request is satisfied with it, or another path agrees. */
static bool is_confirmed(const shk_meeting_t *meeting, uint32_t path) {
  const shk_pingpong_result_t *result = meeting->result;
  const double satisfying = meeting->request->satisfying_bytes_per_second;
  double fastest = 0;
  for (uint32_t i = 0; i < result->path_count; i++) {
    fastest = SHK_MAX(fastest, result->path_bytes_per_second[i]);
  }
  const double rate = result->path_bytes_per_second[path];
  return (satisfying > 0 && rate >= satisfying) ||
         (result->path_count > 1 && rate >= AGREEING_SHARE * fastest);
}

shk_status_t shk_stream_receive(shk_meeting_t *meeting) {
  const uint32_t paths = shk_endpoint_paths(meeting->endpoint);
  meeting->result->path_count = paths;
  shk_cue_t cue = cue_for(0);
  for (uint32_t i = 0; i < TIMED_PASSES * paths; i++) {
    if (i < paths || !is_confirmed(meeting, i % paths)) {
      SHK_TRY(measure_path(meeting, i % paths, &cue));
    }
  }
  return shk_meeting_signal(meeting);
}

/* How long a rank that plays slow holds each message back. */
static int64_t drill_delay_ns(const shk_meeting_t *meeting, uint32_t bytes) {
  const double rate = meeting->result->received_bytes_per_second;
  if (meeting->request->drill != SHK_PINGPONG_PLAY_SLOW || rate <= 0) {
    return 0;
  }
  return (int64_t)((double)SHK_SECOND * DRILL_SLOWDOWN * bytes / rate);
}

static shk_status_t send_pass(shk_meeting_t *meeting, shk_cue_t cue) {
  if (cue.bytes < SMALLEST_MESSAGE || cue.bytes > LARGEST_MESSAGE) {
    return SHK_FAIL(meeting->error, SHK_ERR_INVALID, "the peer asks for %u-byte messages",
                    cue.bytes);
  }
  const shk_slots_t slots = slots_for(meeting, cue);
  const int64_t delay_ns = drill_delay_ns(meeting, cue.bytes);
  shk_slots_t with_shared = slots;
  with_shared.count += cue.count > slots.count ? 1 : 0;
  SHK_TRY(shk_meeting_fill(meeting, &with_shared));
  SHK_TRY(shk_meeting_signal(meeting));
  SHK_TRY(shk_meeting_await_signal(meeting));

  shk_request_t *window[WINDOW] = {0};
  for (uint32_t i = 0; i < cue.count + WINDOW; i++) {
    shk_request_t **request = &window[i % WINDOW];
    SHK_TRY(shk_meeting_wait(meeting, request));
    if (i < cue.count) {
      shk_sleep_ns(delay_ns);
      SHK_TRY(shk_meeting_send(meeting, &slots, slot_of(&slots, cue, i), request));
    }
  }
  return SHK_OK;
}

shk_status_t shk_stream_send(shk_meeting_t *meeting) {
  for (;;) {
    shk_cue_t cue = {0};
    SHK_TRY(shk_meeting_take_cue(meeting, &cue));
    if (cue.count == 0) {
      return SHK_OK;
    }
    SHK_TRY(send_pass(meeting, cue));
  }
}
