#include "cli/checks/coll/baseline.h"

#include <stdlib.h>

#include "cli/coordinator/retest.h"
#include "core/base/array.h"
#include "core/baseline/comparison.h"

void shk_past_keep(shk_past_t *past, const shk_trial_t *trial, uint32_t party) {
  shk_run_t *run = past->session->run;
  if (run->comparison == NULL) {
    return;
  }
  const json_t *rows = json_object_get(run->result.sections, "collectives");
  shk_past_trial_t *trials =
      shk_array_reserve(past->trials, &past->capacity, past->count + 1, sizeof *trials);
  if (trials == NULL) {
    run->result.out_of_memory = true;
    return;
  }
  past->trials = trials;
  trials[past->count] =
      (shk_past_trial_t){*trial, party, json_array_get(rows, json_array_size(rows) - 1)};
  trials[past->count++].trial.data_folder = NULL;
}

static double measure(void *context, const shk_figure_series_t *series, const shk_figure_t *figure,
                      uint32_t partner) {
  (void)partner;
  const shk_past_t *past = context;
  for (size_t i = 0; i < past->count && !past->session->stall.seen; i++) {
    const shk_past_trial_t *kept = &past->trials[i];
    if (shk_series_has_row(series, figure, kept->row)) {
      shk_coll_row_t row = shk_trial_row(&kept->trial, past->lineup, kept->party);
      if (!shk_session_measure(past->session, past->lineup, &kept->trial)) {
        return 0;
      }
      shk_trial_add_figures(&kept->trial, &past->lineup->parties[kept->party], past->average, &row);
      return row.out_of_place.seconds * 1e6;
    }
  }
  return 0;
}

/* A collective's time depends on all its ranks and settings, so the retest is the same command. */
static json_t *describe(void *context, const shk_figure_series_t *series,
                        const shk_figure_t *figure, shk_text_t *retest) {
  (void)series;
  (void)figure;
  const shk_settings_t *settings = ((const shk_past_t *)context)->session->run->settings;
  shk_text_add(retest, "shakedown coll");
  for (size_t i = 0; i < settings->operand_count; i++) {
    shk_text_add(retest, " %s", settings->operands[i]);
  }
  for (size_t i = 0; i < settings->resolved_count; i++) {
    const shk_setting_t *setting = &settings->resolved[i];
    if (setting->offset != offsetof(shk_settings_t, out)) {
      shk_retest_carry(settings, (const char *const[]){setting->name, NULL}, retest);
    }
  }
  return NULL;
}

void shk_past_judge_collectives(shk_past_t *past) {
  shk_run_t *run = past->session->run;
  if (run->comparison != NULL) {
    shk_comparison_judge(run->comparison, &run->result, SHK_FAMILY_COLLECTIVES,
                         &(shk_remeasure_t){measure, describe, past});
  }
}

void shk_past_free(shk_past_t *past) {
  free(past->trials);
  past->trials = NULL;
}
