#include "cli/checks/coll/trial.h"

#include <math.h>

#include "core/config/units.h"

shk_coll_request_t shk_trial_request(const shk_trial_t *trial, const shk_comm_split_t *split,
                                     const shk_comm_member_t *member) {
  const uint32_t ranks = split->groups[member->group].size;
  shk_coll_request_t request = trial->request;
  request.call.count = shk_block_count(&request.call, trial->size, trial->size_is_input, ranks);
  request.call.root = request.call.root < ranks ? request.call.root : 0;
  if (request.call.collective == SHK_SEND_RECV) {
    request.call.routes = member->routes;
  }
  return request;
}

shk_phrase_t shk_trial_phrase(const shk_trial_t *trial) {
  const shk_call_t *call = &trial->request.call;
  const shk_collective_info_t *info = shk_collective_info(call->collective);
  shk_phrase_t phrase;
  shk_format(phrase.text, sizeof phrase.text, "%s of %s (%s%s%s%s)", info->name,
             shk_size_phrase(trial->size).text, shk_type_info(call->type)->name,
             info->reduces ? ", " : "", info->reduces ? shk_op_name(call->op) : "",
             call->in_place ? ", in place" : "");
  return phrase;
}

double shk_comm_member_seconds(const shk_comm_member_t *member) {
  const shk_coll_result_t *result = &member->result;
  return shk_seconds(SHK_MAX(result->elapsed_ns, 1)) / (double)SHK_MAX(result->operations, 1U);
}

shk_coll_row_t shk_trial_row(const shk_trial_t *trial, const shk_comm_split_t *split,
                             uint32_t group) {
  const shk_comm_group_t *own = &split->groups[group];
  shk_call_t call = shk_trial_request(trial, split, own->members).call;
  const shk_collective_info_t *info = shk_collective_info(call.collective);
  call.routes.receive_count = 1; /* a send_recv's size is that of one message */
  return (shk_coll_row_t){
      .name = info->name,
      .type = shk_type_info(call.type)->name,
      .op = info->reduces ? shk_op_name(call.op) : "none",
      .root = shk_collective_is_rooted(call.collective) ? (int32_t)call.root : -1,
      .group = group,
      .ranks = own->size,
      .bytes = shk_call_bytes(&call, own->size),
      .input_bytes = shk_call_blocks(&call, info->input, own->size) * shk_call_block_bytes(&call),
      .count = call.count,
      .iterations = trial->request.iterations,
      .bus_factor = info->bus_factor(own->size)};
}

/* A rank that only sends has finished before its data has arrived, so its clock does not count. */
static double average_seconds(const shk_comm_group_t *group, uint32_t root, shk_average_t average) {
  double figures[] = {[SHK_AVERAGE_FIRST] = 0,
                      [SHK_AVERAGE_MEAN] = 0,
                      [SHK_AVERAGE_LEAST] = 0,
                      [SHK_AVERAGE_MOST] = 0,
                      [SHK_AVERAGE_ROOT] = 0};
  uint32_t counted = 0;
  for (uint32_t group_rank = 0; group_rank < group->size; group_rank++) {
    const double seconds = shk_comm_member_seconds(&group->members[group_rank]);
    if (group->members[group_rank].routes.receive_count == 0) {
      continue;
    }
    const bool first = counted++ == 0;
    figures[SHK_AVERAGE_FIRST] = first ? seconds : figures[SHK_AVERAGE_FIRST];
    figures[SHK_AVERAGE_MEAN] += (seconds - figures[SHK_AVERAGE_MEAN]) / counted;
    figures[SHK_AVERAGE_LEAST] = first ? seconds : fmin(figures[SHK_AVERAGE_LEAST], seconds);
    figures[SHK_AVERAGE_MOST] = fmax(figures[SHK_AVERAGE_MOST], seconds);
    figures[SHK_AVERAGE_ROOT] = first || group_rank == root ? seconds : figures[SHK_AVERAGE_ROOT];
  }
  return figures[average];
}

void shk_trial_add_figures(const shk_trial_t *trial, const shk_comm_group_t *group,
                           shk_average_t average, shk_coll_row_t *row) {
  const shk_call_t *call = &trial->request.call;
  shk_coll_timing_t *timing = call->in_place ? &row->in_place : &row->out_of_place;
  timing->seconds = average_seconds(group, call->root, average);
  timing->checked = trial->request.checks > 0;
  for (uint32_t group_rank = 0; group_rank < group->size; group_rank++) {
    const shk_coll_result_t *result = &group->members[group_rank].result;
    timing->wrong += result->wrong.count;
    row->output_bytes += result->output_bytes;
    row->checked_bytes += result->checked_bytes;
  }
}
