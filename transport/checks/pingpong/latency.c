#include "transport/checks/pingpong/latency.h"

#include "core/base/clock.h"
#include "core/diagnosis/statistics.h"

enum {
  CACHE_LINE = 64,
  FIRST_BATCH = 4,
  LARGEST_BATCH = 64,
  ENOUGH_FOR_A_PERCENTILE = 100,
  MOST_SAMPLES = 1 << 15,
};

typedef struct {
  shk_slots_t outgoing;
  shk_slots_t incoming;
} batch_t;

static size_t stride_for(uint32_t bytes) {
  const size_t lines = ((size_t)bytes + CACHE_LINE - 1) / CACHE_LINE;
  return SHK_MAX(lines, 1U) * CACHE_LINE;
}

static uint32_t trips_that_fit(const shk_meeting_t *meeting, uint32_t bytes) {
  const size_t trips = meeting->payload_room / 2 / stride_for(bytes);
  return (uint32_t)SHK_MIN(trips, (size_t)LARGEST_BATCH);
}

static batch_t lay_out_batch(const shk_meeting_t *meeting, shk_cue_t cue) {
  const shk_slots_t slots = {.stride = stride_for(cue.bytes),
                             .bytes = cue.bytes,
                             .count = cue.count,
                             .cue = meeting->cues};
  batch_t batch = {.outgoing = slots, .incoming = slots};
  batch.incoming.offset = slots.count * slots.stride;
  return batch;
}

static shk_status_t finish_batch(shk_meeting_t *meeting, const batch_t *batch) {
  meeting->result->received_bytes += (uint64_t)batch->incoming.count * batch->incoming.bytes;
  return shk_meeting_check(meeting, &batch->incoming);
}

/* The receive is posted after the send, while the message is on its way. The clock could be read
 * then too, but a delay just before it would make the next trip look shorter than any can be. */
static shk_status_t lead_batch(shk_meeting_t *meeting, shk_cue_t cue, float *half_trips_ns) {
  SHK_TRY(shk_meeting_give_cue(meeting, cue));
  const batch_t batch = lay_out_batch(meeting, cue);
  SHK_TRY(shk_meeting_fill(meeting, &batch.outgoing));
  SHK_TRY(shk_meeting_await_signal(meeting));
  int64_t start_ns = shk_clock_ns();
  for (uint32_t trip = 0; trip < cue.count; trip++) {
    shk_request_t *ping = NULL;
    shk_request_t *pong = NULL;
    SHK_TRY(shk_meeting_send(meeting, &batch.outgoing, trip, &ping));
    SHK_TRY(shk_meeting_receive(meeting, &batch.incoming, trip, &pong));
    SHK_TRY(shk_meeting_wait(meeting, &ping));
    SHK_TRY(shk_meeting_wait(meeting, &pong));
    const int64_t end_ns = shk_clock_ns();
    half_trips_ns[trip] = (float)(end_ns - start_ns) / 2;
    start_ns = end_ns;
  }
  return finish_batch(meeting, &batch);
}

static shk_status_t follow_batch(shk_meeting_t *meeting, shk_cue_t cue) {
  if (cue.count > trips_that_fit(meeting, cue.bytes)) {
    return SHK_FAIL(meeting->error, SHK_ERR_INVALID,
                    "the peer asks for more than the buffer holds");
  }
  const batch_t batch = lay_out_batch(meeting, cue);
  SHK_TRY(shk_meeting_fill(meeting, &batch.outgoing));
  shk_request_t *ping = NULL;
  const uint32_t first = 0;
  SHK_TRY(shk_meeting_invite(meeting, &batch.incoming, &first, 1, &ping));
  for (uint32_t trip = 0; trip < cue.count; trip++) {
    shk_request_t *pong = NULL;
    SHK_TRY(shk_meeting_wait(meeting, &ping));
    SHK_TRY(shk_meeting_send(meeting, &batch.outgoing, trip, &pong));
    if (trip + 1 < cue.count) {
      SHK_TRY(shk_meeting_receive(meeting, &batch.incoming, trip + 1, &ping));
    }
    SHK_TRY(shk_meeting_wait(meeting, &pong));
  }
  return finish_batch(meeting, &batch);
}

static shk_latency_t summarise(float *samples, uint32_t count) {
  double sum = 0;
  for (uint32_t i = 0; i < count; i++) {
    sum += (double)samples[i];
  }
  return (shk_latency_t){.samples = count,
                         .minimum_ns = (double)shk_quantile(samples, count, 0),
                         .median_ns = (double)shk_median(samples, count),
                         .mean_ns = sum / count,
                         .p99_ns = (double)shk_quantile(samples, count, 0.99)};
}

/* A quarter of a pass is the usual share; a slow link gets up to two passes. */
static bool wants_more(const shk_pingpong_request_t *request, uint32_t samples,
                       int64_t elapsed_ns) {
  const bool too_few =
      samples < ENOUGH_FOR_A_PERCENTILE && request->satisfying_bytes_per_second == 0;
  const int64_t allowed_ns = too_few ? 2 * request->pass_ns : request->pass_ns / 4;
  return samples == 0 || (samples < MOST_SAMPLES && elapsed_ns < allowed_ns);
}

/* Batches start small, since one cannot be cut short on a link that turns out slow. */
static shk_cue_t next_batch(const shk_meeting_t *meeting, shk_cue_t last, uint32_t room) {
  const uint32_t most = SHK_MIN(trips_that_fit(meeting, last.bytes), room);
  return (shk_cue_t){last.bytes, SHK_MIN(SHK_MAX(2 * last.count, (uint32_t)FIRST_BATCH), most)};
}

static shk_status_t measure_size(shk_meeting_t *meeting, uint32_t bytes, shk_latency_t *out) {
  static _Thread_local float samples[MOST_SAMPLES];
  shk_cue_t cue = {.bytes = bytes};
  /* A library takes a page fault for each of its buffers on their first time round. */
  const int64_t warm_ns = shk_clock_ns() + (meeting->request->pass_ns / 8);
  do {
    cue = next_batch(meeting, cue, MOST_SAMPLES);
    SHK_TRY(lead_batch(meeting, cue, samples));
  } while (shk_clock_ns() < warm_ns);

  const int64_t start_ns = shk_clock_ns();
  uint32_t taken = 0;
  while (wants_more(meeting->request, taken, shk_clock_ns() - start_ns)) {
    cue = next_batch(meeting, cue, MOST_SAMPLES - taken);
    SHK_TRY(lead_batch(meeting, cue, samples + taken));
    taken += cue.count;
  }
  *out = summarise(samples, taken);
  return SHK_OK;
}

shk_status_t shk_latency_lead(shk_meeting_t *meeting) {
  const shk_pingpong_request_t *request = meeting->request;
  meeting->result->size_count = request->size_count;
  for (uint32_t i = 0; i < request->size_count; i++) {
    SHK_TRY(measure_size(meeting, request->sizes[i], &meeting->result->latencies[i]));
  }
  return shk_meeting_signal(meeting);
}

shk_status_t shk_latency_follow(shk_meeting_t *meeting) {
  for (;;) {
    shk_cue_t cue = {0};
    SHK_TRY(shk_meeting_take_cue(meeting, &cue));
    if (cue.count == 0) {
      return SHK_OK;
    }
    SHK_TRY(follow_batch(meeting, cue));
  }
}
