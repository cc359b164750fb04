#include "cli/checks/coll/baseline.h"

#include "cli/coordinator/retest_command.h"
#include "core/analysis/baseline/comparison.h"

void shk_coll_baseline_keep(shk_coll_baseline_t *baseline, const shk_trial_t *trial,
                            uint32_t group) {
  shk_run_t *run = baseline->session->run;
  shk_coll_baseline_trial_t kept = {*trial, group, run->result.rows.collectives.count - 1};
  kept.trial.data_folder = NULL;
  if (run->comparison != NULL) {
    SHK_APPEND(&run->result.pool, &baseline->trials, kept);
  }
}

static double measure(void *context, const shk_figure_series_t *series, const shk_figure_t *figure,
                      uint32_t partner) {
  (void)series;
  (void)partner;
  const shk_coll_baseline_t *baseline = context;
  SHK_EACH (kept, baseline->trials) {
    if (kept->row == figure->from.row && !baseline->session->stall.seen) {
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

static shk_value_t describe(void *context, const shk_figure_series_t *series,
                            const shk_figure_t *figure, shk_text_t *retest) {
  (void)series;
  (void)figure;
  const shk_run_t *run = ((const shk_coll_baseline_t *)context)->session->run;
  shk_retest_write(run, &(shk_retest_request_t){.kind = SHK_RETEST_COLL_BASELINE}, retest);
  return (shk_value_t){0};
}

void shk_coll_baseline_judge(shk_coll_baseline_t *baseline) {
  shk_run_t *run = baseline->session->run;
  if (run->comparison != NULL) {
    shk_comparison_judge(run->comparison, &run->result, SHK_FAMILY_COLLECTIVES,
                         &(shk_remeasure_t){measure, describe, baseline});
  }
}
