#include "cli/checks/coll/trial.h"

#include <math.h>

#include "core/config/units.h"

shk_coll_request_t shk_trial_request(const shk_trial_t *trial, const shk_lineup_t *lineup,
                                     const shk_player_t *player) {
  const uint32_t ranks = lineup->parties[player->party].size;
  shk_coll_request_t request = trial->request;
  request.call.count = shk_block_count(&request.call, trial->size, trial->size_is_input, ranks);
  request.call.root = request.call.root < ranks ? request.call.root : 0;
  if (request.call.collective == SHK_SEND_RECV) {
    request.call.routes = player->routes;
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

double shk_player_seconds(const shk_player_t *player) {
  const shk_coll_result_t *result = &player->result;
  return shk_seconds(SHK_MAX(result->elapsed_ns, 1)) / (double)SHK_MAX(result->operations, 1U);
}

shk_coll_row_t shk_trial_row(const shk_trial_t *trial, const shk_lineup_t *lineup, uint32_t party) {
  const shk_party_t *own = &lineup->parties[party];
  shk_call_t call = shk_trial_request(trial, lineup, own->players).call;
  const shk_collective_info_t *info = shk_collective_info(call.collective);
  call.routes.receive_count = 1; /* a send_recv's size is that of one message */
  return (shk_coll_row_t){
      .name = info->name,
      .type = shk_type_info(call.type)->name,
      .op = info->reduces ? shk_op_name(call.op) : "none",
      .root = shk_collective_is_rooted(call.collective) ? (int32_t)call.root : -1,
      .group = party,
      .ranks = own->size,
      .bytes = shk_call_bytes(&call, own->size),
      .input_bytes = shk_call_blocks(&call, info->input, own->size) * shk_call_block_bytes(&call),
      .count = call.count,
      .iterations = trial->request.iterations,
      .bus_factor = info->bus_factor(own->size)};
}

/* A rank that only sends has finished before its data has arrived, so its clock does not count. */
static double average_seconds(const shk_party_t *party, uint32_t root, shk_average_t average) {
  double figures[] = {[SHK_AVERAGE_FIRST] = 0,
                      [SHK_AVERAGE_MEAN] = 0,
                      [SHK_AVERAGE_LEAST] = 0,
                      [SHK_AVERAGE_MOST] = 0,
                      [SHK_AVERAGE_ROOT] = 0};
  uint32_t counted = 0;
  for (uint32_t seat = 0; seat < party->size; seat++) {
    const double seconds = shk_player_seconds(&party->players[seat]);
    if (party->players[seat].routes.receive_count == 0) {
      continue;
    }
    const bool first = counted++ == 0;
    figures[SHK_AVERAGE_FIRST] = first ? seconds : figures[SHK_AVERAGE_FIRST];
    figures[SHK_AVERAGE_MEAN] += (seconds - figures[SHK_AVERAGE_MEAN]) / counted;
    figures[SHK_AVERAGE_LEAST] = first ? seconds : fmin(figures[SHK_AVERAGE_LEAST], seconds);
    figures[SHK_AVERAGE_MOST] = fmax(figures[SHK_AVERAGE_MOST], seconds);
    figures[SHK_AVERAGE_ROOT] = first || seat == root ? seconds : figures[SHK_AVERAGE_ROOT];
  }
  return figures[average];
}

void shk_trial_add_figures(const shk_trial_t *trial, const shk_party_t *party,
                           shk_average_t average, shk_coll_row_t *row) {
  const shk_call_t *call = &trial->request.call;
  shk_coll_timing_t *timing = call->in_place ? &row->in_place : &row->out_of_place;
  timing->seconds = average_seconds(party, call->root, average);
  timing->checked = trial->request.checks > 0;
  for (uint32_t seat = 0; seat < party->size; seat++) {
    const shk_coll_result_t *result = &party->players[seat].result;
    timing->wrong += result->wrong.count;
    row->output_bytes += result->output_bytes;
    row->checked_bytes += result->checked_bytes;
  }
}
