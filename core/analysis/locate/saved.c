#include "core/analysis/locate/saved.h"

#include <math.h>
#include <stdlib.h>

#include "core/analysis/locate/corruption.h"
#include "core/analysis/locate/saved_analysis.h"
#include "core/analysis/locate/scores.h"
#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"

/* Of the samples that are not set aside. */
static size_t gather_scores(shk_analysis_t *analysis) {
  size_t count = 0;
  for (size_t i = 0; i < analysis->series->count; i++) {
    if (analysis->shares[i] > 0) {
      analysis->scratch[count++] = analysis->series->samples[i].score;
    }
  }
  return count;
}

/* Returns the user's floor as a score, or 0. */
static double set_tolerances(shk_analysis_t *analysis, double typical) {
  const shk_criteria_t *criteria = analysis->state->criteria;
  const shk_threshold_t threshold =
      shk_threshold_make(analysis->series->symptom, typical, criteria);
  if (analysis->series->symptom == SHK_SYMPTOM_LATENCY) {
    const double margin_ns = SHK_SHARE_OF_THE_MARGIN_AMONG_LIKE * criteria->latency_margin_ns;
    analysis->tolerance =
        shk_tolerance_with_margin(SHK_LATENCY_TOLERANCE_AMONG_LIKE, margin_ns, 1e9 / typical);
    analysis->step = threshold.limit.tolerance;
  } else {
    analysis->tolerance = threshold.limit.tolerance;
    analysis->step =
        fmin(SHK_TOLERANCE_ACROSS_SWITCHES, threshold.limit.tolerance) / criteria->oversubscription;
  }
  const double floor = analysis->series->meets_expectation ? threshold.limit.expected : 0;
  if (floor < typical) {
    analysis->tolerance = fmax(analysis->tolerance, floor / typical);
  }
  return floor;
}

/* Concludes something of all the nodes that have samples left. */
static void conclude_of_all(shk_analysis_t *analysis, shk_conclusion_t candidate) {
  shk_diagnosis_state_t *state = analysis->state;
  candidate.scope = SHK_BLAME_ALL;
  candidate.nodes = shk_diagnosis_allocate(state, state->node_count, sizeof *candidate.nodes);
  if (candidate.nodes == NULL) {
    return;
  }
  for (size_t i = 0; i < analysis->series->count; i++) {
    if (analysis->shares[i] > 0) {
      candidate.nodes[analysis->series->samples[i].from] = 1;
      candidate.nodes[analysis->series->samples[i].to] = 1;
    }
  }
  for (uint32_t node = 0; node < state->node_count; node++) {
    if (candidate.nodes[node] != 0) {
      candidate.nodes[candidate.node_count++] = node;
    }
  }
  shk_analysis_conclude(analysis, &candidate);
  free(candidate.nodes);
}

static void compare_with_floor(shk_analysis_t *analysis, double floor) {
  const shk_symptom_t symptom = analysis->series->symptom;
  const size_t count = floor > 0 ? gather_scores(analysis) : 0;
  const double typical = shk_median(analysis->scratch, count);
  if (typical > 0 && typical < floor) {
    conclude_of_all(analysis,
                    (shk_conclusion_t){.proof = count >= 2 ? SHK_PROOF_REPEATED : SHK_PROOF_NONE,
                                       .measured = shk_score_figure(symptom, typical),
                                       .expected = shk_score_figure(symptom, floor)});
  }
}

static size_t mark_measured(const shk_analysis_t *analysis) {
  size_t done = 0;
  for (size_t i = 0; i < analysis->series->count; i++) {
    const shk_sample_t *sample = &analysis->series->samples[i];
    analysis->shares[i] = 1;
    if (sample->score > 0) {
      analysis->state->diagnosis->measured[sample->from] = true;
      analysis->state->diagnosis->measured[sample->to] = true;
      analysis->scratch[done++] = sample->score;
    }
  }
  return done;
}

static void examine(shk_analysis_t *analysis) {
  const shk_symptom_t symptom = analysis->series->symptom;
  shk_diagnosis_t *diagnosis = analysis->state->diagnosis;
  const size_t done = mark_measured(analysis);
  if (done == 0) {
    const bool repeated = analysis->series->count >= 2;
    conclude_of_all(analysis,
                    (shk_conclusion_t){.proof = repeated ? SHK_PROOF_REPEATED : SHK_PROOF_NONE});
    return;
  }
  const double typical = shk_median(analysis->scratch, shk_analysis_subsample(analysis, done));
  if (analysis->series->meets_expectation) {
    *(symptom == SHK_SYMPTOM_LATENCY ? &diagnosis->typical_latency_ns : &diagnosis->typical_rate) =
        shk_score_figure(symptom, typical);
  }
  const double floor = set_tolerances(analysis, typical);
  shk_analysis_set_aside(analysis);
  const bool narrow = shk_analysis_normalise(analysis);
  shk_analysis_switches(analysis);
  shk_analysis_groups(analysis);
  shk_analysis_nodes(analysis);
  compare_with_floor(analysis, floor);
  shk_analysis_links(analysis);
  if (narrow) { /* the uplinks hide any node that is faster than they are */
    shk_analysis_keep_near(analysis);
    shk_analysis_nodes(analysis);
  }
}

static void examine_series(shk_analysis_t *analysis, const shk_sample_series_t *series) {
  const size_t node_count = analysis->state->node_count;

  analysis->series = series;
  analysis->detour = 0;
  analysis->sparse = 3 * series->count < node_count * (node_count - 1);
  for (size_t node = 0; node < node_count; node++) {
    analysis->nodes[node].in_fast_group = false;
  }
  analysis->shares =
      shk_diagnosis_allocate(analysis->state, series->count, sizeof *analysis->shares);
  analysis->scratch =
      shk_diagnosis_allocate(analysis->state, series->count, sizeof *analysis->scratch);
  if (analysis->shares != NULL && analysis->scratch != NULL && series->count > 0) {
    examine(analysis);
  }
  free(analysis->shares);
  free(analysis->scratch);
}

/* Only the clean transfers of nodes that also had wrong data say anything of its source. */
static void examine_integrity(shk_analysis_t *analysis, const shk_saved_rail_t *rail) {
  shk_diagnosis_state_t *state = analysis->state;
  for (uint32_t node = 0; node < rail->node_count; node++) {
    analysis->nodes[node].suspect = false;
  }
  for (size_t i = 0; i < rail->corrupt_count; i++) {
    const shk_sample_t *sample = &rail->corrupt[i];
    const shk_reading_t reading = {
        .node = {sample->from, sample->to}, .outcome = SHK_READING_DONE, .corrupt = {true, false}};
    shk_readings_append(state, &state->corrupt, &reading);
    shk_readings_append(state, &state->survey, &reading);
    analysis->nodes[sample->from].suspect = true;
    analysis->nodes[sample->to].suspect = true;
  }
  for (size_t i = 0; rail->series_count > 0 && i < rail->series[0].count; i++) {
    const shk_sample_t *sample = &rail->series[0].samples[i];
    if (sample->score > 0 &&
        (analysis->nodes[sample->from].suspect || analysis->nodes[sample->to].suspect)) {
      shk_readings_append(
          state, &state->survey,
          &(shk_reading_t){.node = {sample->from, sample->to}, .outcome = SHK_READING_DONE});
    }
  }
  shk_corruption_examine(state);
}

static bool is_never_present(void *context, uint32_t node) {
  (void)context;
  (void)node;
  return false;
}

shk_status_t shk_diagnose_saved(const shk_saved_rail_t *rail, const shk_criteria_t *criteria,
                                shk_diagnosis_t *out) {
  static const shk_prober_t nobody = {.is_present = is_never_present};
  *out = (shk_diagnosis_t){.finished = true};
  shk_diagnosis_state_t state = {.node_count = rail->node_count,
                                 .criteria = criteria,
                                 .prober = &nobody,
                                 .diagnosis = out,
                                 .stopped = true};
  shk_analysis_t analysis = {.state = &state};
  state.nodes = shk_diagnosis_allocate(&state, rail->node_count, sizeof *state.nodes);
  analysis.nodes = shk_diagnosis_allocate(&state, rail->node_count, sizeof *analysis.nodes);
  out->measured = shk_diagnosis_allocate(&state, rail->node_count, sizeof *out->measured);
  if (state.nodes != NULL && analysis.nodes != NULL && out->measured != NULL) {
    for (size_t i = 0; i < rail->series_count && !state.out_of_memory; i++) {
      examine_series(&analysis, &rail->series[i]);
    }
    examine_integrity(&analysis, rail);
  }
  free(state.nodes);
  free(state.survey.items);
  free(state.corrupt.items);
  free(analysis.nodes);
  return state.out_of_memory ? SHK_ERR_NO_MEMORY : SHK_OK;
}
