#include "cli/checks/coll/baseline.h"

#include <stdlib.h>

#include "cli/coordinator/retest.h"
#include "core/base/array.h"
#include "core/baseline/comparison.h"

void shk_coll_baseline_keep(shk_coll_baseline_t *baseline, const shk_trial_t *trial,
                            uint32_t group) {
  shk_run_t *run = baseline->session->run;
  if (run->comparison == NULL) {
    return;
  }
  const json_t *rows = json_object_get(run->result.sections, "collectives");
  shk_coll_baseline_trial_t *trials =
      shk_array_reserve(baseline->trials, &baseline->capacity, baseline->count + 1, sizeof *trials);
  if (trials == NULL) {
    run->result.out_of_memory = true;
    return;
  }
  baseline->trials = trials;
  trials[baseline->count] =
      (shk_coll_baseline_trial_t){*trial, group, json_array_get(rows, json_array_size(rows) - 1)};
  trials[baseline->count++].trial.data_folder = NULL;
}

static double measure(void *context, const shk_figure_series_t *series, const shk_figure_t *figure,
                      uint32_t partner) {
  (void)partner;
  const shk_coll_baseline_t *baseline = context;
  for (size_t i = 0; i < baseline->count && !baseline->session->stall.seen; i++) {
    const shk_coll_baseline_trial_t *kept = &baseline->trials[i];
    if (shk_series_has_row(series, figure, kept->row)) {
      shk_coll_row_t row = shk_trial_row(&kept->trial, baseline->split, kept->group);
      if (!shk_session_measure(baseline->session, baseline->split, &kept->trial)) {
        return 0;
      }
      shk_trial_add_figures(&kept->trial, &baseline->split->groups[kept->group], baseline->average,
                            &row);
      return row.out_of_place.seconds * 1e6;
    }
  }
  return 0;
}

static json_t *describe(void *context, const shk_figure_series_t *series,
                        const shk_figure_t *figure, shk_text_t *retest) {
  (void)series;
  (void)figure;
  const shk_run_t *run = ((const shk_coll_baseline_t *)context)->session->run;
  shk_retest_write(run, &(shk_retest_request_t){.kind = SHK_RETEST_COLL_BASELINE}, retest);
  return NULL;
}

void shk_coll_baseline_judge(shk_coll_baseline_t *baseline) {
  shk_run_t *run = baseline->session->run;
  if (run->comparison != NULL) {
    shk_comparison_judge(run->comparison, &run->result, SHK_FAMILY_COLLECTIVES,
                         &(shk_remeasure_t){measure, describe, baseline});
  }
}

void shk_coll_baseline_free(shk_coll_baseline_t *baseline) {
  free(baseline->trials);
  baseline->trials = NULL;
}
