#include "transport/checks/coll/driver.h"

#include "core/base/clock.h"
#include "transport/checks/coll/buffers.h"

#define LONGEST_SILENCE_NS (50 * SHK_MILLISECOND)

/* The slowest link that ranks wait for at a barrier carries 10 MB/s. */
#define LAG_NS_A_BYTE 100.0
#define LONGEST_LAG_NS (3600.0 * SHK_SECOND)

typedef struct {
  shk_communicator_t *communicator;
  const shk_coll_request_t *request;
  const shk_coll_observer_t *observer;
  shk_coll_buffers_t buffers;
  int64_t last_sign_of_life_ns;
  uint64_t issued_since_barrier;
  shk_coll_result_t *result;
  shk_error_t *error;
} bench_t;

uint64_t shk_coll_memory(const shk_coll_request_t *request, uint32_t rank, uint32_t ranks) {
  return (shk_coll_layout(&request->call, rank, ranks).size * request->buffer_sets) +
         SHK_COMMUNICATOR_BYTES;
}

static shk_status_t drain(const bench_t *bench) {
  shk_communicator_t *communicator = bench->communicator;
  return communicator->ops->drain == NULL ? SHK_OK
                                          : communicator->ops->drain(communicator, bench->error);
}

/* The pairs of a send_recv do not wait for each other, so a slow one may be far behind while it
 * still moves. If it stops, its own waits end. */
static int64_t possible_lag_ns(const bench_t *bench) {
  const shk_call_t *call = &bench->request->call;
  const double bytes = (double)bench->issued_since_barrier * (double)shk_call_block_bytes(call);
  return call->collective == SHK_SEND_RECV ? (int64_t)SHK_MIN(bytes * LAG_NS_A_BYTE, LONGEST_LAG_NS)
                                           : 0;
}

static shk_status_t barrier(bench_t *bench) {
  static const shk_call_t call = {.collective = SHK_BARRIER};
  const shk_region_t unused = bench->buffers.memory;
  shk_communicator_t *communicator = bench->communicator;
  const int64_t timeout_ns = communicator->wait_policy.timeout_ns;
  communicator->wait_policy.timeout_ns += possible_lag_ns(bench);
  shk_status_t status = communicator->ops->run(communicator, &call, unused, unused, bench->error);
  status = status == SHK_OK ? drain(bench) : status;
  communicator->wait_policy.timeout_ns = timeout_ns;
  bench->issued_since_barrier = 0;
  return status;
}

static shk_status_t play_slow(const bench_t *bench) {
  for (int64_t left = bench->request->drill_delay_ns; left > 0; left -= LONGEST_SILENCE_NS) {
    shk_sleep_ns(SHK_MIN(left, LONGEST_SILENCE_NS));
    SHK_TRY(shk_coll_keep_going(bench->communicator, bench->error));
  }
  return SHK_OK;
}

/* A rank that is alone never waits, so it must ask for itself whether to go on. */
static shk_status_t report_progress(bench_t *bench, int64_t now_ns) {
  if (now_ns - bench->last_sign_of_life_ns < LONGEST_SILENCE_NS) {
    return SHK_OK;
  }
  bench->last_sign_of_life_ns = now_ns;
  return shk_coll_keep_going(bench->communicator, bench->error);
}

static shk_status_t call_on_turn(const bench_t *bench, uint64_t turn) {
  const uint32_t set = (uint32_t)(turn % bench->request->buffer_sets);
  return bench->communicator->ops->run(bench->communicator, &bench->request->call,
                                       shk_coll_input(&bench->buffers, set),
                                       shk_coll_output(&bench->buffers, set), bench->error);
}

static shk_status_t count_issued(bench_t *bench, uint64_t operations, int64_t start,
                                 int64_t *spent_ns) {
  const int64_t end = shk_clock_ns();
  *spent_ns += end - start;
  bench->issued_since_barrier += operations;
  bench->result->output_bytes += operations * bench->buffers.layout.output_size;
  return report_progress(bench, end);
}

/* Starts an operation on the set of buffers whose turn it is, and adds up the time that took. */
static shk_status_t issue(bench_t *bench, uint64_t turn, int64_t *spent_ns) {
  const int64_t start = shk_clock_ns();
  SHK_TRY(play_slow(bench));
  SHK_TRY(call_on_turn(bench, turn));
  return count_issued(bench, 1, start, spent_ns);
}

static bool uses_graphs(const bench_t *bench) {
  return bench->request->graph_launches > 0 && bench->communicator->ops->graph != NULL;
}

static shk_status_t act_on_graph(const bench_t *bench, shk_graph_action_t action) {
  return bench->communicator->ops->graph(bench->communicator, action, bench->error);
}

/* The graph takes the place of any earlier one. */
static shk_status_t capture(bench_t *bench, uint64_t operations) {
  SHK_TRY(act_on_graph(bench, SHK_GRAPH_DROP));
  SHK_TRY(act_on_graph(bench, SHK_GRAPH_BEGIN));
  for (uint64_t turn = 0; turn < operations; turn++) {
    SHK_TRY(call_on_turn(bench, turn));
    SHK_TRY(report_progress(bench, shk_clock_ns()));
  }
  return act_on_graph(bench, SHK_GRAPH_END);
}

static shk_status_t launch(bench_t *bench, uint64_t operations, int64_t *spent_ns) {
  const int64_t start = shk_clock_ns();
  SHK_TRY(play_slow(bench));
  SHK_TRY(act_on_graph(bench, SHK_GRAPH_LAUNCH));
  return count_issued(bench, operations, start, spent_ns);
}

static uint32_t sets_used_by(const bench_t *bench, uint64_t operations) {
  return (uint32_t)SHK_MIN(operations, bench->request->buffer_sets);
}

static shk_status_t prepare_for(const bench_t *bench, uint64_t operations) {
  for (uint32_t set = 0; set < sets_used_by(bench, operations); set++) {
    SHK_TRY(shk_coll_prepare(&bench->buffers, set, set, bench->error));
  }
  return SHK_OK;
}

static shk_status_t warm_up(bench_t *bench) {
  int64_t untimed_ns = 0;
  SHK_TRY(prepare_for(bench, bench->request->warmups));
  for (uint32_t turn = 0; turn < bench->request->warmups; turn++) {
    SHK_TRY(issue(bench, turn, &untimed_ns));
  }
  return drain(bench);
}

static shk_status_t run_iteration(bench_t *bench) {
  const shk_pace_t pace = bench->request->pace;
  for (uint32_t i = 0; i < bench->request->aggregated; i++) {
    SHK_TRY(issue(bench, bench->result->operations, &bench->result->issuing_ns));
    SHK_TRY(pace == SHK_PACE_BLOCKING || pace == SHK_PACE_BARRIER ? drain(bench) : SHK_OK);
    SHK_TRY(pace == SHK_PACE_BARRIER ? barrier(bench) : SHK_OK);
    bench->result->operations++;
  }
  return SHK_OK;
}

static shk_status_t run_iterations(bench_t *bench, uint32_t iterations) {
  if (uses_graphs(bench)) {
    const uint64_t operations = (uint64_t)iterations * bench->request->aggregated;
    bench->result->operations += operations;
    return launch(bench, operations, &bench->result->issuing_ns);
  }
  for (uint32_t i = 0; i < iterations; i++) {
    SHK_TRY(run_iteration(bench));
  }
  return SHK_OK;
}

/* From a barrier until the last of so many iterations has ended. */
static shk_status_t time_from_barrier(bench_t *bench, uint32_t iterations) {
  SHK_TRY(barrier(bench));
  const int64_t start = shk_clock_ns();
  for (uint32_t i = 0; i < SHK_MAX(bench->request->graph_launches, 1U); i++) {
    SHK_TRY(run_iterations(bench, iterations));
  }
  SHK_TRY(drain(bench));
  bench->result->elapsed_ns += shk_clock_ns() - start;
  return SHK_OK;
}

static uint64_t count_timed(const bench_t *bench) {
  const shk_coll_request_t *request = bench->request;
  const uint64_t once = (uint64_t)request->iterations * request->aggregated;
  /* A graph takes the same buffers at each launch, and repeated iterations go on to the next. */
  return uses_graphs(bench) ? once
                            : SHK_MIN(once, UINT32_MAX) * SHK_MAX(request->graph_launches, 1U);
}

static shk_status_t time_iterations(bench_t *bench) {
  const shk_coll_request_t *request = bench->request;
  SHK_TRY(prepare_for(bench, count_timed(bench)));
  SHK_TRY(uses_graphs(bench) ? capture(bench, count_timed(bench)) : SHK_OK);
  const uint32_t at_once = request->pace == SHK_PACE_UNTIMED_BARRIER ? 1 : request->iterations;
  for (uint32_t done = 0; done < request->iterations; done += at_once) {
    SHK_TRY(time_from_barrier(bench, at_once));
  }
  /* A rank that went on to verify would starve the transfers of one that is still being timed. */
  return barrier(bench);
}

/* In place, each operation's input is the previous output, so the result cannot be predicted. */
static shk_status_t verify_timed(const bench_t *bench) {
  if (bench->request->checks == 0 || bench->request->call.in_place) {
    return SHK_OK;
  }
  for (uint32_t set = 0; set < sets_used_by(bench, count_timed(bench)); set++) {
    SHK_TRY(shk_coll_verify(&bench->buffers, set, set, bench->result, bench->error));
  }
  return SHK_OK;
}

static void show(const bench_t *bench, bool is_output) {
  const shk_coll_buffers_t *buffers = &bench->buffers;
  const shk_type_t type = bench->request->call.type;
  const uint8_t *elements = (is_output ? shk_coll_output : shk_coll_input)(buffers, 0).data;
  const size_t count =
      (is_output ? buffers->layout.output_size : buffers->layout.input_size) / shk_type_size(type);
  uint64_t *sample = is_output ? bench->result->output_sample : bench->result->input_sample;
  for (size_t i = 0; i < SHK_MIN(count, SHK_COLL_SAMPLES); i++) {
    sample[i] = shk_element_load(type, elements, i);
  }
  if (bench->observer != NULL) {
    bench->observer->look(bench->observer->context, is_output, elements, count);
  }
}

static shk_status_t check(bench_t *bench, uint32_t iteration, bool is_last) {
  int64_t untimed_ns = 0;
  SHK_TRY(shk_coll_prepare(&bench->buffers, 0, iteration, bench->error));
  if (is_last) {
    show(bench, false);
  }
  SHK_TRY(uses_graphs(bench) ? launch(bench, 1, &untimed_ns) : issue(bench, 0, &untimed_ns));
  SHK_TRY(drain(bench));
  SHK_TRY(shk_coll_verify(&bench->buffers, 0, iteration, bench->result, bench->error));
  if (is_last) {
    show(bench, true);
  }
  return SHK_OK;
}

static shk_status_t run_phases(bench_t *bench) {
  const shk_coll_request_t *request = bench->request;
  SHK_TRY(warm_up(bench));
  SHK_TRY(request->iterations > 0 ? time_iterations(bench) : SHK_OK);
  SHK_TRY(verify_timed(bench));
  SHK_TRY(uses_graphs(bench) && request->checks > 0 ? capture(bench, 1) : SHK_OK);
  for (uint32_t i = 0; i < request->checks; i++) {
    SHK_TRY(check(bench, request->buffer_sets + i, i + 1 == request->checks));
  }
  return SHK_OK;
}

shk_status_t shk_coll_measure(shk_communicator_t *communicator, const shk_coll_request_t *request,
                              const shk_coll_observer_t *observer, shk_coll_result_t *result,
                              shk_error_t *error) {
  *result = (shk_coll_result_t){.wrong_sender = SHK_NO_RANK, .awaited = SHK_NO_RANK};
  SHK_TRY(shk_coll_request_validate(request, communicator->ranks, error));
  bench_t bench = {.communicator = communicator,
                   .request = request,
                   .observer = observer,
                   .buffers = {.communicator = communicator,
                               .request = request,
                               .layout = shk_coll_layout(&request->call, communicator->rank,
                                                         communicator->ranks)},
                   .last_sign_of_life_ns = shk_clock_ns(),
                   .result = result,
                   .error = error};
  SHK_TRY(communicator->ops->allocate(communicator,
                                      bench.buffers.layout.size * request->buffer_sets,
                                      &bench.buffers.memory, error));
  const shk_status_t status = run_phases(&bench);
  if (uses_graphs(&bench)) {
    (void)communicator->ops->graph(communicator, SHK_GRAPH_DROP, NULL);
  }
  communicator->ops->release(communicator, bench.buffers.memory);
  result->awaited = communicator->awaited;
  return status;
}
