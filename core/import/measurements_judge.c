/* Turns sets of samples into findings, one rail at a time. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/analysis/thresholds.h"
#include "core/base/array.h"
#include "core/base/clock.h"
#include "core/import/measurements.h"
#include "core/report/conclusions.h"
#include "core/report/topology.h"

typedef struct {
  shk_measurements_t *measurements;
  const shk_host_table_t *host_table;
  const shk_hostlist_t *nodes;
  const shk_expectations_t *expectations;
  shk_result_t *result;
  shk_sample_series_t *series; /* room for every sample set */
  size_t readings;
  bool has_rate;
  bool has_latency;
} judge_t;

/* Turns label numbers into the result's host indexes, and drops a host's samples with itself. */
static void renumber(shk_sample_set_t *sample_set, const shk_host_table_t *host_table) {
  size_t kept = 0;
  for (size_t i = 0; i < sample_set->count; i++) {
    shk_sample_t sample = sample_set->samples[i];
    sample.from = (uint16_t)host_table->hosts[sample.from];
    sample.to = (uint16_t)host_table->hosts[sample.to];
    if (sample.from != sample.to) {
      sample_set->samples[kept++] = sample;
    }
  }
  sample_set->count = kept;
}

/* By rail; then the bandwidths from the largest size, and the latencies from the smallest. */
static int compare_by_priority(const void *left, const void *right) {
  const shk_sample_set_t *a = left;
  const shk_sample_set_t *b = right;
  if (a->rail != b->rail) {
    return a->rail < b->rail ? -1 : 1;
  }
  if (a->symptom != b->symptom) {
    return a->symptom < b->symptom ? -1 : 1;
  }
  const int order = (a->bytes > b->bytes) - (a->bytes < b->bytes);
  return a->symptom == SHK_SYMPTOM_BANDWIDTH ? -order : order;
}

/* Adds the failed transfers to the first series, as samples with a score of 0. */
static shk_status_t add_failures(shk_sample_set_t *first, const shk_sample_set_t *failures,
                                 shk_error_t *error) {
  shk_sample_t *samples = shk_array_reserve(first->samples, &first->capacity,
                                            first->count + failures->count, sizeof *samples);
  if (samples == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  memcpy(samples + first->count, failures->samples, failures->count * sizeof *samples);
  first->samples = samples;
  first->count += failures->count;
  return SHK_OK;
}

static bool is_redundant(const shk_sample_set_t *sample_set, const shk_sample_set_t *sample_sets,
                         size_t count) {
  if (sample_set->symptom != SHK_SYMPTOM_BANDWIDTH ||
      sample_set->bytes >= SHK_LEAST_BYTES_FOR_A_BANDWIDTH) {
    return false;
  }
  for (size_t i = 0; i < count; i++) {
    if (sample_sets[i].symptom == SHK_SYMPTOM_LATENCY &&
        sample_sets[i].bytes == sample_set->bytes && sample_sets[i].count >= sample_set->count) {
      return true;
    }
  }
  return false;
}

static shk_status_t arrange(judge_t *judge, shk_sample_set_t *sample_sets, size_t count,
                            shk_saved_rail_t *rail, shk_error_t *error) {
  shk_sample_set_t *first = NULL;
  for (shk_sample_set_t *sample_set = sample_sets; sample_set < sample_sets + count; sample_set++) {
    if (sample_set->count == 0 || is_redundant(sample_set, sample_sets, count)) {
      continue;
    }
    judge->readings += sample_set->count;
    if (sample_set->symptom == SHK_SYMPTOM_CORRUPT) {
      rail->corrupt = sample_set->samples;
      rail->corrupt_count = sample_set->count;
    } else if (sample_set->symptom == SHK_SYMPTOM_UNREACHABLE && first != NULL) {
      SHK_TRY(add_failures(first, sample_set, error));
      judge->series[0].samples = first->samples;
      judge->series[0].count = first->count;
    } else {
      const shk_symptom_t symptom =
          sample_set->symptom == SHK_SYMPTOM_LATENCY ? SHK_SYMPTOM_LATENCY : SHK_SYMPTOM_BANDWIDTH;
      const bool leads = first == NULL || judge->series[rail->series_count - 1].symptom != symptom;
      judge->series[rail->series_count++] = (shk_sample_series_t){.symptom = symptom,
                                                                  .meets_expectation = leads,
                                                                  .samples = sample_set->samples,
                                                                  .count = sample_set->count};
      first = first == NULL ? sample_set : first;
    }
  }
  return SHK_OK;
}

static void record(judge_t *judge, const char *rail, const shk_switches_t *switches,
                   shk_diagnosis_t *diagnosis) {
  shk_result_t *result = judge->result;
  const uint64_t passed_over = diagnosis->passed_over;
  for (uint32_t host = 0; host < result->host_count; host++) {
    result->hosts[host].measured = result->hosts[host].measured || diagnosis->measured[host];
  }
  diagnosis->passed_over = 0;
  /* Ranks of one node that are fast together share a socket, not a switch. */
  for (size_t i = 0; shk_hostlist_count(judge->nodes) == 0 && i < diagnosis->count; i++) {
    shk_conclusion_t *conclusion = &diagnosis->conclusions[i];
    if (conclusion->scope == SHK_BLAME_GROUP && conclusion->measured > 0) {
      conclusion->proof = SHK_PROOF_NONE;
    }
  }
  shk_result_add_diagnosis(result, diagnosis,
                           &(shk_check_details_t){.rail = rail, .switches = switches});
  if (passed_over > 0) {
    shk_result_note(result, "%" PRIu64 " more pairs or nodes%s%s looked odd, without proof",
                    passed_over, rail[0] == '\0' ? "" : " on ", rail);
  }
  judge->has_rate = judge->has_rate || diagnosis->typical_rate > 0;
  judge->has_latency = judge->has_latency || diagnosis->typical_latency_ns > 0;
  shk_rail_row_t row = {.rail = rail,
                        .latency_us = shk_figure_if_any(diagnosis->typical_latency_ns / 1e3),
                        .bandwidth_GBps = shk_figure_if_any(diagnosis->typical_rate / 1e9)};
  shk_record_omit_from(shk_rail_row_type(), &row, offsetof(shk_rail_row_t, pairs_planned));
  SHK_ADD_ROW(result, pingpong, &row);
}

/* Whether the host's minimum latency is close to the lowest of any host at that size. */
static bool has_normal_minimum(const shk_sample_set_t *sample_set,
                               const shk_host_table_t *host_table, uint32_t host) {
  double own = HUGE_VAL;
  double least = HUGE_VAL;
  for (size_t label = 0; label < sample_set->min_latency_count; label++) {
    const double min_latency =
        sample_set->min_latency[label] > 0 ? sample_set->min_latency[label] : HUGE_VAL;
    least = fmin(least, min_latency);
    own = host_table->hosts[label] == host ? fmin(own, min_latency) : own;
  }
  return own * sqrt(SHK_LATENCY_TOLERANCE_AMONG_LIKE) < least;
}

/* A bad path slows every round trip, while load slows only most of them. So a node with a normal
 * minimum latency is not blamed for its median. */
static void clear_busy_nodes(const judge_t *judge, const shk_sample_set_t *sample_sets,
                             size_t count, shk_diagnosis_t *diagnosis) {
  for (size_t i = 0; i < diagnosis->count; i++) {
    shk_conclusion_t *conclusion = &diagnosis->conclusions[i];
    bool is_only_busy =
        conclusion->scope == SHK_BLAME_NODE && conclusion->symptom == SHK_SYMPTOM_LATENCY;
    for (size_t k = 0; k < count && is_only_busy; k++) {
      is_only_busy = sample_sets[k].symptom != SHK_SYMPTOM_LATENCY ||
                     has_normal_minimum(&sample_sets[k], judge->host_table, conclusion->nodes[0]);
    }
    conclusion->proof = is_only_busy ? SHK_PROOF_NONE : conclusion->proof;
  }
}

static shk_status_t judge_rail(judge_t *judge, shk_sample_set_t *sample_sets, size_t count,
                               shk_error_t *error) {
  const char *name = judge->measurements->rails.names[sample_sets[0].rail];
  shk_saved_rail_t rail = {.node_count = judge->result->host_count, .series = judge->series};
  shk_switches_t switches;
  SHK_TRY(arrange(judge, sample_sets, count, &rail, error));
  SHK_TRY(shk_result_place_nodes(judge->result, judge->expectations->topology, judge->nodes, name,
                                 &switches, error));
  const bool one_node = shk_hostlist_count(judge->nodes) == 0;
  const shk_criteria_t criteria =
      shk_criteria_make(&judge->expectations->expect, one_node, one_node, &switches);
  shk_diagnosis_t diagnosis;
  const shk_status_t status = shk_diagnose_saved(&rail, &criteria, &diagnosis);
  if (status == SHK_OK) {
    clear_busy_nodes(judge, sample_sets, count, &diagnosis);
    record(judge, name, &switches, &diagnosis);
  }
  shk_diagnosis_free(&diagnosis);
  shk_switches_free(&switches);
  return status == SHK_OK ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
}

static void add_check(const judge_t *judge, uint32_t rails, bool failed, int64_t start_ns) {
  shk_check_t check = {.name = "pingpong", .seconds = shk_seconds(shk_clock_ns() - start_ns)};
  shk_format(check.summary, sizeof check.summary, "%zu saved reading%s%s", judge->readings,
             shk_plural(judge->readings),
             judge->has_latency && !judge->has_rate ? " of latency" : "");
  if (rails > 1) {
    shk_format_append(check.summary, sizeof check.summary, " on %u rails", rails);
  }
  if (failed) {
    check.status = SHK_CHECK_FAIL;
  } else if (!judge->has_rate && !judge->has_latency) {
    check.status = SHK_CHECK_INCOMPLETE;
    shk_format(check.reason, sizeof check.reason, "no row has a figure for two different hosts");
  } else if (judge->result->host_count < 3) {
    shk_result_note(judge->result, "two hosts have no peers to be compared with; give --expect");
  }
  shk_result_add_check(judge->result, &check);
}

shk_status_t shk_measurements_judge(shk_measurements_t *measurements,
                                    const shk_host_table_t *host_table, const shk_hostlist_t *nodes,
                                    const shk_expectations_t *expectations, shk_result_t *result,
                                    shk_error_t *error) {
  const int64_t start_ns = shk_clock_ns();
  const size_t count = measurements->sample_set_count;
  shk_sample_set_t *sample_sets = measurements->sample_sets;
  judge_t judge = {.measurements = measurements,
                   .host_table = host_table,
                   .nodes = nodes,
                   .expectations = expectations,
                   .result = result,
                   .series = calloc(count + 1, sizeof(shk_sample_series_t))};
  if (judge.series == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  for (size_t i = 0; i < count; i++) {
    renumber(&sample_sets[i], host_table);
  }
  if (count > 0) {
    qsort(sample_sets, count, sizeof *sample_sets, compare_by_priority);
  }
  const size_t first_finding = result->finding_count;
  shk_status_t status = SHK_OK;
  uint32_t rails = 0;
  for (size_t first = 0, end = 0; first < count && status == SHK_OK; first = end, rails++) {
    while (end < count && sample_sets[end].rail == sample_sets[first].rail) {
      end++;
    }
    status = judge_rail(&judge, sample_sets + first, end - first, error);
  }
  shk_result_merge_rails(result, first_finding, rails);
  add_check(&judge, rails, result->finding_count > first_finding, start_ns);
  free(judge.series);
  return status;
}
