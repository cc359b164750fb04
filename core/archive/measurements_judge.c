/* From piles of samples to findings, a rail at a time. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/archive/measurements.h"
#include "core/base/array.h"
#include "core/base/clock.h"
#include "core/diagnosis/tolerances.h"
#include "core/report/conclusions.h"
#include "core/report/placing.h"

typedef struct {
  shk_measurements_t *measurements;
  const shk_roll_t *roll;
  const shk_hostlist_t *nodes;
  const shk_standards_t *standards;
  shk_result_t *result;
  shk_series_t *series; /* room for every pile */
  size_t readings;
  bool has_rate;
  bool has_latency;
} judge_t;

/* A host's samples with itself say nothing of the fabric. */
static void renumber(shk_pile_t *pile, const shk_roll_t *roll) {
  size_t kept = 0;
  for (size_t i = 0; i < pile->count; i++) {
    shk_sample_t sample = pile->samples[i];
    sample.from = (uint16_t)roll->hosts[sample.from];
    sample.to = (uint16_t)roll->hosts[sample.to];
    if (sample.from != sample.to) {
      pile->samples[kept++] = sample;
    }
  }
  pile->count = kept;
}

/* By rail; then the bandwidths from the largest size, and the latencies from the smallest. */
static int most_telling_first(const void *left, const void *right) {
  const shk_pile_t *a = left;
  const shk_pile_t *b = right;
  if (a->rail != b->rail) {
    return a->rail < b->rail ? -1 : 1;
  }
  if (a->symptom != b->symptom) {
    return a->symptom < b->symptom ? -1 : 1;
  }
  const int order = (a->bytes > b->bytes) - (a->bytes < b->bytes);
  return a->symptom == SHK_SYMPTOM_BANDWIDTH ? -order : order;
}

/* The failures join the first series, in which a node that fails is one that scores nothing. */
static shk_status_t add_failures(shk_pile_t *first, const shk_pile_t *failures,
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

static bool is_redundant(const shk_pile_t *pile, const shk_pile_t *piles, size_t count) {
  if (pile->symptom != SHK_SYMPTOM_BANDWIDTH || pile->bytes >= SHK_LEAST_BYTES_FOR_A_BANDWIDTH) {
    return false;
  }
  for (size_t i = 0; i < count; i++) {
    if (piles[i].symptom == SHK_SYMPTOM_LATENCY && piles[i].bytes == pile->bytes &&
        piles[i].count >= pile->count) {
      return true;
    }
  }
  return false;
}

static shk_status_t arrange(judge_t *judge, shk_pile_t *piles, size_t count, shk_saved_rail_t *rail,
                            shk_error_t *error) {
  shk_pile_t *first = NULL;
  for (shk_pile_t *pile = piles; pile < piles + count; pile++) {
    if (pile->count == 0 || is_redundant(pile, piles, count)) {
      continue;
    }
    judge->readings += pile->count;
    if (pile->symptom == SHK_SYMPTOM_CORRUPT) {
      rail->garbled = pile->samples;
      rail->garbled_count = pile->count;
    } else if (pile->symptom == SHK_SYMPTOM_UNREACHABLE && first != NULL) {
      SHK_TRY(add_failures(first, pile, error));
      judge->series[0].samples = first->samples;
      judge->series[0].count = first->count;
    } else {
      const shk_symptom_t symptom =
          pile->symptom == SHK_SYMPTOM_LATENCY ? SHK_SYMPTOM_LATENCY : SHK_SYMPTOM_BANDWIDTH;
      const bool leads = first == NULL || judge->series[rail->series_count - 1].symptom != symptom;
      judge->series[rail->series_count++] = (shk_series_t){.symptom = symptom,
                                                           .meets_expectation = leads,
                                                           .samples = pile->samples,
                                                           .count = pile->count};
      first = first == NULL ? pile : first;
    }
  }
  return SHK_OK;
}

static shk_criteria_t criteria_for(const judge_t *judge, const shk_switches_t *switches) {
  const bool one_node = shk_hostlist_count(judge->nodes) == 0;
  return (shk_criteria_t){
      .bandwidth_tolerance = one_node ? SHK_TOLERANCE_WITHIN_A_NODE : SHK_TOLERANCE_BETWEEN_NODES,
      .latency_margin_ns = one_node ? SHK_LATENCY_MARGIN_ON_ONE_MACHINE_NS : SHK_LATENCY_MARGIN_NS,
      .expected_rate = judge->standards->bytes_per_second,
      .expected_latency_ns = judge->standards->latency_ns,
      .oversubscription = SHK_MAX(judge->standards->oversubscription, 1U),
      .switches = switches->count == 0 ? NULL : switches};
}

static json_t *figure_or_null(double figure) {
  return figure > 0 ? json_real(figure) : json_null();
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
    if (conclusion->culprit == SHK_CULPRIT_GROUP && conclusion->measured > 0) {
      conclusion->proof = SHK_PROOF_NONE;
    }
  }
  shk_result_add_diagnosis(result, diagnosis,
                           &(shk_circumstances_t){.rail = rail, .switches = switches});
  if (passed_over > 0) {
    shk_result_note(result, "%" PRIu64 " more pairs or nodes%s%s looked odd, without proof",
                    passed_over, rail[0] == '\0' ? "" : " on ", rail);
  }
  judge->has_rate = judge->has_rate || diagnosis->typical_rate > 0;
  judge->has_latency = judge->has_latency || diagnosis->typical_latency_ns > 0;
  shk_result_add_row(result, "pingpong",
                     json_pack("{s:o, s:o, s:o}", "rail", shk_json_text(rail), "latency_us",
                               figure_or_null(diagnosis->typical_latency_ns / 1e3),
                               "bandwidth_GBps", figure_or_null(diagnosis->typical_rate / 1e9)));
}

/* Whether the host's quickest trip is about as quick as any of that size. */
static bool can_be_quick(const shk_pile_t *pile, const shk_roll_t *roll, uint32_t host) {
  double own = HUGE_VAL;
  double least = HUGE_VAL;
  for (size_t label = 0; label < pile->quickest_count; label++) {
    const double quickest = pile->quickest[label] > 0 ? pile->quickest[label] : HUGE_VAL;
    least = fmin(least, quickest);
    own = roll->hosts[label] == host ? fmin(own, quickest) : own;
  }
  return own * sqrt(SHK_LATENCY_TOLERANCE_AMONG_LIKE) < least;
}

/* A long path slows every trip. Load, as from pairs side by side, slows only most of them. */
static void excuse_busy_nodes(const judge_t *judge, const shk_pile_t *piles, size_t count,
                              shk_diagnosis_t *diagnosis) {
  for (size_t i = 0; i < diagnosis->count; i++) {
    shk_conclusion_t *conclusion = &diagnosis->conclusions[i];
    bool excused =
        conclusion->culprit == SHK_CULPRIT_NODE && conclusion->symptom == SHK_SYMPTOM_LATENCY;
    for (size_t k = 0; k < count && excused; k++) {
      excused = piles[k].symptom != SHK_SYMPTOM_LATENCY ||
                can_be_quick(&piles[k], judge->roll, conclusion->nodes[0]);
    }
    conclusion->proof = excused ? SHK_PROOF_NONE : conclusion->proof;
  }
}

static shk_status_t judge_rail(judge_t *judge, shk_pile_t *piles, size_t count,
                               shk_error_t *error) {
  const char *name = judge->measurements->rails.names[piles[0].rail];
  shk_saved_rail_t rail = {.node_count = judge->result->host_count, .series = judge->series};
  shk_switches_t switches;
  SHK_TRY(arrange(judge, piles, count, &rail, error));
  SHK_TRY(shk_result_place_nodes(judge->result, judge->standards->topology, judge->nodes, name,
                                 &switches, error));
  const shk_criteria_t criteria = criteria_for(judge, &switches);
  shk_diagnosis_t diagnosis;
  const shk_status_t status = shk_diagnose_saved(&rail, &criteria, &diagnosis);
  if (status == SHK_OK) {
    excuse_busy_nodes(judge, piles, count, &diagnosis);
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

shk_status_t shk_measurements_judge(shk_measurements_t *measurements, const shk_roll_t *roll,
                                    const shk_hostlist_t *nodes, const shk_standards_t *standards,
                                    shk_result_t *result, shk_error_t *error) {
  const int64_t start_ns = shk_clock_ns();
  const size_t count = measurements->pile_count;
  shk_pile_t *piles = measurements->piles;
  judge_t judge = {.measurements = measurements,
                   .roll = roll,
                   .nodes = nodes,
                   .standards = standards,
                   .result = result,
                   .series = calloc(count + 1, sizeof(shk_series_t))};
  if (judge.series == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  for (size_t i = 0; i < count; i++) {
    renumber(&piles[i], roll);
  }
  if (count > 0) {
    qsort(piles, count, sizeof *piles, most_telling_first);
  }
  const size_t first_finding = result->finding_count;
  shk_status_t status = SHK_OK;
  uint32_t rails = 0;
  for (size_t first = 0, end = 0; first < count && status == SHK_OK; first = end, rails++) {
    while (end < count && piles[end].rail == piles[first].rail) {
      end++;
    }
    status = judge_rail(&judge, piles + first, end - first, error);
  }
  shk_result_merge_rails(result, first_finding, rails);
  add_check(&judge, rails, result->finding_count > first_finding, start_ns);
  free(judge.series);
  return status;
}
