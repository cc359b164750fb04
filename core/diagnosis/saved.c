#include "core/diagnosis/saved.h"

#include <math.h>
#include <stdlib.h>

#include "core/diagnosis/integrity.h"
#include "core/diagnosis/saved_study.h"
#include "core/diagnosis/statistics.h"
#include "core/diagnosis/tolerances.h"
#include "core/diagnosis/trial.h"

/* What the way through further switches may cost a healthy pair's bandwidth. */
#define BANDWIDTH_STEP 0.8

/* Of the samples that are not set aside. */
static size_t gather_scores(shk_study_t *study) {
  size_t count = 0;
  for (size_t i = 0; i < study->series->count; i++) {
    if (study->shares[i] > 0) {
      study->scratch[count++] = study->series->samples[i].score;
    }
  }
  return count;
}

/* Returns the user's floor as a score, or 0. */
static double set_tolerances(shk_study_t *study, double typical) {
  const shk_criteria_t *criteria = study->inquiry->criteria;
  const shk_yardstick_t yardstick = shk_yardstick_make(study->series->symptom, typical, criteria);
  if (study->series->symptom == SHK_SYMPTOM_LATENCY) {
    const double margin =
        SHK_SHARE_OF_THE_MARGIN_AMONG_LIKE * criteria->latency_margin_ns * typical / 1e9;
    study->tolerance = fmin(SHK_LATENCY_TOLERANCE_AMONG_LIKE, 1 / (1 + margin));
    study->step = yardstick.tolerance;
  } else {
    study->tolerance = yardstick.tolerance;
    study->step = fmin(BANDWIDTH_STEP, yardstick.tolerance) / criteria->oversubscription;
  }
  const double floor = study->series->meets_expectation ? yardstick.expected : 0;
  if (floor < typical) {
    study->tolerance = fmax(study->tolerance, floor / typical);
  }
  return floor;
}

/* Concludes something of all the nodes that have samples left. */
static void conclude_of_all(shk_study_t *study, shk_conclusion_t charge) {
  shk_inquiry_t *inquiry = study->inquiry;
  charge.culprit = SHK_CULPRIT_ALL;
  charge.nodes = shk_inquiry_allocate(inquiry, inquiry->node_count, sizeof *charge.nodes);
  if (charge.nodes == NULL) {
    return;
  }
  for (size_t i = 0; i < study->series->count; i++) {
    if (study->shares[i] > 0) {
      charge.nodes[study->series->samples[i].from] = 1;
      charge.nodes[study->series->samples[i].to] = 1;
    }
  }
  for (uint32_t node = 0; node < inquiry->node_count; node++) {
    if (charge.nodes[node] != 0) {
      charge.nodes[charge.node_count++] = node;
    }
  }
  shk_study_conclude(study, &charge);
  free(charge.nodes);
}

static void compare_with_floor(shk_study_t *study, double floor) {
  const shk_symptom_t symptom = study->series->symptom;
  const size_t count = floor > 0 ? gather_scores(study) : 0;
  const double typical = shk_median(study->scratch, count);
  if (typical > 0 && typical < floor) {
    conclude_of_all(study,
                    (shk_conclusion_t){.proof = count >= 2 ? SHK_PROOF_REPEATED : SHK_PROOF_NONE,
                                       .measured = shk_score_figure(symptom, typical),
                                       .expected = shk_score_figure(symptom, floor)});
  }
}

static size_t mark_measured(const shk_study_t *study) {
  size_t done = 0;
  for (size_t i = 0; i < study->series->count; i++) {
    const shk_sample_t *sample = &study->series->samples[i];
    study->shares[i] = 1;
    if (sample->score > 0) {
      study->inquiry->diagnosis->measured[sample->from] = true;
      study->inquiry->diagnosis->measured[sample->to] = true;
      study->scratch[done++] = sample->score;
    }
  }
  return done;
}

static void examine(shk_study_t *study) {
  const shk_symptom_t symptom = study->series->symptom;
  shk_diagnosis_t *diagnosis = study->inquiry->diagnosis;
  const size_t done = mark_measured(study);
  if (done == 0) {
    const bool repeated = study->series->count >= 2;
    conclude_of_all(study,
                    (shk_conclusion_t){.proof = repeated ? SHK_PROOF_REPEATED : SHK_PROOF_NONE});
    return;
  }
  const double typical = shk_median(study->scratch, shk_study_thin_out(study, done));
  if (study->series->meets_expectation) {
    *(symptom == SHK_SYMPTOM_LATENCY ? &diagnosis->typical_latency_ns : &diagnosis->typical_rate) =
        shk_score_figure(symptom, typical);
  }
  const double floor = set_tolerances(study, typical);
  shk_study_set_aside(study);
  const bool narrow = shk_study_level(study);
  shk_study_switches(study);
  shk_study_groups(study);
  shk_study_nodes(study);
  compare_with_floor(study, floor);
  shk_study_links(study);
  if (narrow) { /* the uplinks hide any node that is faster than they are */
    shk_study_keep_near(study);
    shk_study_nodes(study);
  }
}

static void examine_series(shk_study_t *study, const shk_series_t *series) {
  const size_t node_count = study->inquiry->node_count;

  study->series = series;
  study->detour = 0;
  study->sparse = 3 * series->count < node_count * (node_count - 1);
  for (size_t node = 0; node < node_count; node++) {
    study->nodes[node].has_company = false;
  }
  study->shares = shk_inquiry_allocate(study->inquiry, series->count, sizeof *study->shares);
  study->scratch = shk_inquiry_allocate(study->inquiry, series->count, sizeof *study->scratch);
  if (study->shares != NULL && study->scratch != NULL && series->count > 0) {
    examine(study);
  }
  free(study->shares);
  free(study->scratch);
}

/* Only the clean transfers of nodes that also had wrong data say anything of its source. */
static void examine_integrity(shk_study_t *study, const shk_saved_rail_t *rail) {
  shk_inquiry_t *inquiry = study->inquiry;
  for (uint32_t node = 0; node < rail->node_count; node++) {
    study->nodes[node].suspect = false;
  }
  for (size_t i = 0; i < rail->garbled_count; i++) {
    const shk_sample_t *sample = &rail->garbled[i];
    const shk_reading_t reading = {
        .node = {sample->from, sample->to}, .outcome = SHK_READING_DONE, .garbled = {true, false}};
    shk_inquiry_keep(inquiry, &inquiry->garbled, &reading);
    shk_inquiry_keep(inquiry, &inquiry->survey, &reading);
    study->nodes[sample->from].suspect = true;
    study->nodes[sample->to].suspect = true;
  }
  for (size_t i = 0; rail->series_count > 0 && i < rail->series[0].count; i++) {
    const shk_sample_t *sample = &rail->series[0].samples[i];
    if (sample->score > 0 &&
        (study->nodes[sample->from].suspect || study->nodes[sample->to].suspect)) {
      shk_inquiry_keep(
          inquiry, &inquiry->survey,
          &(shk_reading_t){.node = {sample->from, sample->to}, .outcome = SHK_READING_DONE});
    }
  }
  shk_integrity_examine(inquiry);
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
  shk_inquiry_t inquiry = {.node_count = rail->node_count,
                           .criteria = criteria,
                           .prober = &nobody,
                           .diagnosis = out,
                           .stopped = true};
  shk_study_t study = {.inquiry = &inquiry};
  inquiry.nodes = shk_inquiry_allocate(&inquiry, rail->node_count, sizeof *inquiry.nodes);
  study.nodes = shk_inquiry_allocate(&inquiry, rail->node_count, sizeof *study.nodes);
  out->measured = shk_inquiry_allocate(&inquiry, rail->node_count, sizeof *out->measured);
  if (inquiry.nodes != NULL && study.nodes != NULL && out->measured != NULL) {
    for (size_t i = 0; i < rail->series_count && !inquiry.out_of_memory; i++) {
      examine_series(&study, &rail->series[i]);
    }
    examine_integrity(&study, rail);
  }
  free(inquiry.nodes);
  free(inquiry.survey.items);
  free(inquiry.garbled.items);
  free(study.nodes);
  return inquiry.out_of_memory ? SHK_ERR_NO_MEMORY : SHK_OK;
}
