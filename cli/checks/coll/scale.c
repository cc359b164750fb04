/* hccl_demo's scale_validation: ordered pairs of ranks, one at a time, within and between boxes. */
#include <stdlib.h>

#include "cli/allocate.h"
#include "cli/checks/coll/compat_output.h"
#include "cli/checks/coll/modes.h"
#include "cli/console.h"
#include "core/analysis/confirm.h"
#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"
#include "core/base/array.h"
#include "core/config/units.h"
#include "core/report/hccl_log.h"

typedef struct {
  const char *name;
  bool within_boxes;
  double expected;       /* bytes a second; 0 to compare the pairs with each other */
  double share_of_peers; /* below which a pair then gets a closer look */
} scope_t;

typedef struct {
  uint32_t ranks[2]; /* the sender, and the receiver */
  shk_coll_row_t row;
  bool slow;
} pair_t;

typedef struct {
  shk_session_t *session;
  const shk_sweep_t *sweep;
  shk_trial_t trial;
  pair_t *pairs; /* of the current scope */
  size_t count;
  size_t capacity;
  size_t measured;     /* in all scopes */
  size_t within_boxes; /* of those */
} validation_t;

static double rate_of(const pair_t *pair) {
  return shk_coll_algorithm_rate(&pair->row, &pair->row.out_of_place);
}

/* Keeps the better of this and an earlier try. */
static bool measure_pair(validation_t *validation, pair_t *pair) {
  shk_session_t *session = validation->session;
  shk_console_progress("scale_validation: from rank %u to %u", pair->ranks[0], pair->ranks[1]);
  for (uint32_t rank = 0; rank < session->run->ranks.size; rank++) {
    session->colors[rank] = rank == pair->ranks[0] || rank == pair->ranks[1] ? 0 : SHK_NO_COLOR;
  }
  shk_comm_split_t split = {0};
  bool done = shk_session_form(session, &validation->trial, &split);
  if (done) {
    shk_comm_split_route_pairs(&split, &(shk_ranklist_t){.ranks = pair->ranks, .count = 2});
    done = shk_session_measure(session, &split, &validation->trial);
  }
  if (done) {
    pair_t fresh = {.row = shk_trial_row(&validation->trial, &split, 0)};
    shk_trial_add_figures(&validation->trial, split.groups, SHK_AVERAGE_MOST, &fresh.row);
    const uint64_t wrong = pair->row.out_of_place.wrong + fresh.row.out_of_place.wrong;
    pair->row = rate_of(&fresh) >= rate_of(pair) ? fresh.row : pair->row;
    pair->row.out_of_place.wrong = wrong;
    pair->row.name = validation->sweep->name;
    pair->row.rail = shk_session_rail(session);
  }
  shk_comm_split_free(&split);
  return done;
}

static bool add_pair(validation_t *validation, uint32_t sender, uint32_t receiver) {
  pair_t *pairs = shk_array_reserve(validation->pairs, &validation->capacity, validation->count + 1,
                                    sizeof *pairs);
  shk_require_memory(pairs != NULL);
  validation->pairs = pairs;
  pairs[validation->count] = (pair_t){.ranks = {sender, receiver}};
  const bool done = measure_pair(validation, &pairs[validation->count]);
  validation->count += done ? 1 : 0;
  return done;
}

static bool survey(validation_t *validation, const scope_t *scope) {
  const shk_session_t *session = validation->session;
  const uint32_t ranks = session->run->ranks.size;
  const uint32_t box = shk_run_box_ranks(session->run);
  bool going = true;
  for (uint32_t sender = 0; sender < ranks && going; sender++) {
    const uint32_t first = scope->within_boxes ? sender - (sender % box) : sender % box;
    const uint32_t end = scope->within_boxes ? SHK_MIN(first + box, ranks) : ranks;
    for (uint32_t to = first; to < end && going; to += scope->within_boxes ? 1 : box) {
      if (to != sender && shk_session_can_use(session, sender) &&
          shk_session_can_use(session, to)) {
        going = add_pair(validation, sender, to);
      }
    }
  }
  return going;
}

static double rate_of_peers(const validation_t *validation) {
  float *rates = shk_allocate(validation->count, sizeof *rates);
  for (size_t i = 0; i < validation->count; i++) {
    rates[i] = (float)rate_of(&validation->pairs[i]);
  }
  const double rate = shk_quantile(rates, validation->count, SHK_QUANTILE_OF_BETTER_PEERS);
  free(rates);
  return rate;
}

/* The hosts that are in every slow pair: none, one, or the two ends of a link. Where all pairs are
 * slow, nothing singles any out. */
static uint32_t find_common_hosts(const validation_t *validation, const pair_t *worst, size_t slow,
                                  uint32_t hosts[2]) {
  const uint32_t *host_of = validation->session->run->rank_map.host_of_rank;
  uint32_t count = 0;
  for (int end = 0; end < 2 && slow < validation->count; end++) {
    const uint32_t host = host_of[worst->ranks[end]];
    bool in_all = count == 0 || hosts[0] != host;
    for (size_t i = 0; i < validation->count; i++) {
      const pair_t *pair = &validation->pairs[i];
      in_all = in_all &&
               (!pair->slow || host_of[pair->ranks[0]] == host || host_of[pair->ranks[1]] == host);
    }
    if (in_all) {
      hosts[count++] = host;
    }
  }
  return count;
}

static void record_shortfall(const validation_t *validation, const scope_t *scope,
                             const pair_t *worst, size_t slow, double expected) {
  static const shk_kind_t kinds[] = {SHK_KIND_CLUSTER, SHK_KIND_NODE, SHK_KIND_LINK};
  shk_shortfall_t *shortfall = &validation->session->shortfall;
  if (shortfall->is_fault) {
    return;
  }
  *shortfall = (shk_shortfall_t){.seen = true, .is_fault = scope->expected > 0};
  const uint32_t common = find_common_hosts(validation, worst, slow, shortfall->hosts);
  shortfall->finding = (shk_finding_t){.kind = kinds[common],
                                       .fault = SHK_FAULT_SLOW,
                                       .host_count = common,
                                       .metric = SHK_OF_BANDWIDTH,
                                       .unit = "GB/s",
                                       .measured = rate_of(worst) / 1e9,
                                       .expected = expected / 1e9};
  shk_format(shortfall->finding.message, sizeof shortfall->finding.message,
             "%zu of %zu %s pairs were slow, twice; the slowest, from rank %u to %u, carried %s, "
             "%s %s",
             slow, validation->count, scope->name, worst->ranks[0], worst->ranks[1],
             shk_rate_phrase(rate_of(worst)).text, scope->expected > 0 ? "expected" : "other pairs",
             shk_rate_phrase(expected).text);
}

/* A pair that is slow gets a second try. */
static bool judge(validation_t *validation, const scope_t *scope) {
  shk_text_t *out = &validation->session->run->result.tables;
  const double expected = scope->expected > 0 ? scope->expected : rate_of_peers(validation);
  const shk_limit_t limit = {
      .rule = SHK_RULE_TWICE,
      .tolerance = scope->expected > 0 ? SHK_TOLERANCE_HCCL_EXPECTED : scope->share_of_peers};
  const pair_t *worst = NULL;
  size_t slow = 0;
  shk_hccl_log_expectation(scope->name, expected, out);
  for (size_t i = 0; i < validation->count; i++) {
    pair_t *pair = &validation->pairs[i];
    shk_confirm_t confirmation = {.state = SHK_CONFIRM_OPEN};
    while (confirmation.state == SHK_CONFIRM_OPEN) {
      if (confirmation.repeats > 0 && !measure_pair(validation, pair)) {
        return false;
      }
      shk_confirm_add(&confirmation, &limit, (float)rate_of(pair), (float)expected);
    }
    pair->slow = confirmation.state == SHK_CONFIRM_CONFIRMED;
    if (pair->slow) {
      shk_hccl_log_slow_pair(pair->ranks, rate_of(pair), expected, out);
      worst = worst == NULL || rate_of(pair) < rate_of(worst) ? pair : worst;
      slow++;
    }
  }
  if (worst == NULL) {
    shk_hccl_log_scope_passed(out);
  } else {
    record_shortfall(validation, scope, worst, slow, expected);
  }
  return true;
}

static bool validate_scope(validation_t *validation, const scope_t *scope) {
  shk_result_t *result = &validation->session->run->result;
  validation->count = 0;
  const bool going =
      survey(validation, scope) && (validation->count == 0 || judge(validation, scope));
  for (size_t i = 0; i < validation->count; i++) {
    shk_result_add_collective(result, &validation->pairs[i].row, validation->pairs[i].ranks);
  }
  validation->measured += validation->count;
  validation->within_boxes += scope->within_boxes ? validation->count : 0;
  return going;
}

static bool validate_size(validation_t *validation, shk_type_t type, uint64_t size) {
  const shk_run_t *run = validation->session->run;
  const shk_settings_t *settings = run->settings;
  const double out = settings->coll.scale_out_rate;
  const scope_t within = {"ScaleUp", true, settings->coll.scale_up_rate,
                          SHK_TOLERANCE_WITHIN_A_NODE};
  const scope_t between = {
      "ScaleOut", false, out > 0 ? out : settings->expect.bytes_per_second,
      run->rank_map.single_node ? within.share_of_peers : SHK_TOLERANCE_SCALE_OUT};
  validation->trial = shk_sweep_trial(settings, validation->sweep, size);
  validation->trial.request.call.type = type;
  validation->trial.request.buffer_sets = 1;
  return size < shk_type_size(type) ||
         (validate_scope(validation, &within) &&
          (run->ranks.size <= shk_run_node_ranks(run) || validate_scope(validation, &between)));
}

/* A threshold that no pair was held to has not been met. hccl_demo ignores its variable within one
 * node, so only a flag counts. */
static void account_for_thresholds(const validation_t *validation) {
  const shk_settings_t *settings = validation->session->run->settings;
  const shk_coll_options_t *options = &settings->coll;
  const bool asks_between =
      options->scale_out_rate > 0
          ? shk_settings_origin(settings, &options->scale_out_rate) == SHK_ORIGIN_FLAG
          : settings->expect.bytes_per_second > 0;
  if (options->scale_up_rate > 0 && validation->within_boxes == 0) {
    shk_check_give_up(validation->session->check,
                      "no pair lies within a box, so none was held to --scaleup-bw");
  } else if (asks_between && validation->within_boxes == validation->measured) {
    shk_check_give_up(validation->session->check,
                      "no pair lies between boxes, so none was held to %s",
                      options->scale_out_rate > 0 ? "--scaleout-bw" : "--expect bandwidth");
  }
}

void shk_coll_mode_validate_scale(shk_session_t *session, void *context) {
  validation_t validation = {.session = session, .sweep = context};
  shk_run_t *run = session->run;
  char transport[SHK_ERROR_SIZE];
  shk_compat_output_describe_transport(session, transport, sizeof transport);
  shk_text_add(&run->result.tables, "# shakedown, over %s\n", transport);
  bool going = true;
  for (uint32_t type = 0; type < SHK_TYPE_COUNT; type++) {
    const bool wanted = ((run->settings->coll.types >> type) & 1U) != 0;
    for (uint32_t size = 0; size < validation.sweep->size_count && wanted && going; size++) {
      going = validate_size(&validation, (shk_type_t)type, shk_sweep_size(validation.sweep, size));
    }
  }
  shk_text_add(&run->result.tables, "\n");
  shk_format(session->check->summary, sizeof session->check->summary, "%s, %zu pair%s",
             validation.sweep->name, validation.measured, shk_plural(validation.measured));
  if (going && validation.measured == 0) {
    shk_check_give_up(session->check, "scale_validation has no pair of ranks with data to send");
  } else if (going && !session->wrong.seen && !session->shortfall.is_fault) {
    account_for_thresholds(&validation);
  }
  free(validation.pairs);
}
