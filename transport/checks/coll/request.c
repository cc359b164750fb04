#include "transport/checks/coll/request.h"

#include <inttypes.h>

#include "core/base/limits.h"

static shk_status_t validate_ranks(const uint32_t *list, uint32_t count, uint32_t ranks,
                                   shk_error_t *error) {
  if (count > SHK_MAX_ROUTES) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "a rank can have at most %d routes each way",
                    SHK_MAX_ROUTES);
  }
  for (uint32_t i = 0; i < count; i++) {
    if (list[i] >= ranks) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "there is no rank %u in a group of %u", list[i],
                      ranks);
    }
  }
  return SHK_OK;
}

shk_status_t shk_coll_request_validate(const shk_coll_request_t *request, uint32_t ranks,
                                       shk_error_t *error) {
  const shk_call_t *call = &request->call;
  SHK_TRY(validate_ranks(&call->root, 1, ranks, error));
  SHK_TRY(validate_ranks(call->routes.to, call->routes.send_count, ranks, error));
  SHK_TRY(validate_ranks(call->routes.from, call->routes.receive_count, ranks, error));
  if (call->in_place && call->routes.receive_count > 1) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "in place, a rank can receive from only one other");
  }
  if (call->count > SHK_COLL_MAX_COUNT) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "%" PRIu64 " elements are more than the limit of %" PRIu64, call->count,
                    SHK_COLL_MAX_COUNT);
  }
  if (request->aggregated == 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "an iteration needs at least one operation");
  }
  if (request->graph_launches > 0 && request->pace != SHK_PACE_QUEUED) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "nothing can be waited for within a graph");
  }
  if (request->buffer_sets == 0 || request->buffer_sets > SHK_COLL_MAX_BUFFER_SETS) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "there must be from 1 to %d sets of buffers",
                    SHK_COLL_MAX_BUFFER_SETS);
  }
  return SHK_OK;
}

static void wire_ranks(shk_wire_t *wire, uint32_t *list, uint32_t *count) {
  shk_wire_bounded(wire, count, SHK_MAX_ROUTES);
  for (uint32_t i = 0; i < *count; i++) {
    shk_wire_bounded(wire, &list[i], SHK_MAX_RANKS - 1);
  }
}

static void wire_call(shk_wire_t *wire, shk_call_t *call) {
  SHK_WIRE_ENUM(wire, call->collective, SHK_COLLECTIVE_COUNT);
  SHK_WIRE_ENUM(wire, call->type, SHK_TYPE_COUNT);
  SHK_WIRE_ENUM(wire, call->op, SHK_OP_COUNT);
  shk_wire_bounded(wire, &call->root, SHK_MAX_RANKS - 1);
  shk_wire_u64(wire, &call->count);
  shk_wire_bool(wire, &call->in_place);
  wire_ranks(wire, call->routes.to, &call->routes.send_count);
  wire_ranks(wire, call->routes.from, &call->routes.receive_count);
}

void shk_coll_request_codec(shk_wire_t *wire, void *message) {
  shk_coll_request_t *request = message;
  wire_call(wire, &request->call);
  shk_wire_u64(wire, &request->seed);
  shk_wire_u32(wire, &request->warmups);
  shk_wire_u32(wire, &request->iterations);
  shk_wire_u32(wire, &request->aggregated);
  shk_wire_bounded(wire, &request->buffer_sets, SHK_COLL_MAX_BUFFER_SETS);
  shk_wire_u32(wire, &request->checks);
  shk_wire_u32(wire, &request->graph_launches);
  SHK_WIRE_ENUM(wire, request->pace, SHK_PACE_COUNT);
  shk_wire_duration(wire, &request->drill_delay_ns);
  shk_wire_bool(wire, &request->drill_corrupt);
}

/* As an int32_t, SHK_NO_RANK is -1. */
void shk_coll_result_codec(shk_wire_t *wire, void *message) {
  shk_coll_result_t *result = message;
  shk_wire_u64(wire, &result->operations);
  shk_wire_duration(wire, &result->elapsed_ns);
  shk_wire_duration(wire, &result->issuing_ns);
  shk_wire_u64(wire, &result->output_bytes);
  shk_wire_u64(wire, &result->checked_bytes);
  shk_wire_u32(wire, &result->failed_checks);
  shk_wire_u64(wire, &result->wrong.count);
  shk_wire_u64(wire, &result->wrong.offset);
  shk_wire_u64(wire, &result->wrong.expected_bits);
  shk_wire_u64(wire, &result->wrong.actual_bits);
  shk_wire_u32(wire, &result->wrong_iteration);
  shk_wire_optional_index(wire, (int32_t *)&result->wrong_sender, SHK_MAX_RANKS);
  for (int i = 0; i < SHK_COLL_SAMPLES; i++) {
    shk_wire_u64(wire, &result->input_sample[i]);
    shk_wire_u64(wire, &result->output_sample[i]);
  }
  shk_wire_optional_index(wire, (int32_t *)&result->awaited, SHK_MAX_RANKS);
}
