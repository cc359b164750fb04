/* Compares a run with its baseline. docs/baselines.md has the rules. */
#ifndef CORE_ANALYSIS_BASELINE_COMPARISON_H
#define CORE_ANALYSIS_BASELINE_COMPARISON_H

#include "core/model/series.h"

SHK_BEGIN_DECLS

/* Callbacks through which a live run measures a suspected slowdown again. */
typedef struct {
  /* Measures the figure's subject alone; for a network figure, against `partner`. Returns the value
   * in the series' unit, or 0 if the reading is unusable. */
  double (*measure)(void *context, const shk_figure_series_t *series, const shk_figure_t *figure,
                    uint32_t partner);
  /* Writes the retest command, without its hosts. Returns an object of evidence about the
   * figure's subject, in the pool of the run's result; or no value. */
  shk_value_t (*describe)(void *context, const shk_figure_series_t *series,
                          const shk_figure_t *figure, shk_text_t *retest);
  void *context;
} shk_remeasure_t;

typedef struct {
  bool judged;
  size_t compared;
  SHK_LIST(shk_change_row_t) changes; /* in the pool of `pending` */
  shk_result_t pending;               /* findings and notes that are not yet in the run's result */
} shk_family_outcome_t;

/* Start from {0}, and fill in the first two. */
typedef struct shk_comparison {
  const char *path;
  shk_result_t before;
  shk_family_outcome_t families[SHK_FAMILY_COUNT];
} shk_comparison_t;

/* Compares one family of figures while its phase can still measure. Call again if the phase is
 * repeated. Findings stay pending, so that later phases still test every host. If `remeasure` is
 * NULL, the figures alone must prove a change. */
void shk_comparison_judge(shk_comparison_t *comparison, const shk_result_t *now,
                          shk_family_t family, const shk_remeasure_t *remeasure);

/* Call once, at the end. Compares the remaining families, and adds the findings, notes, check and
 * "baseline" section to `now`. */
void shk_comparison_finish(shk_comparison_t *comparison, shk_result_t *now);
void shk_comparison_free(shk_comparison_t *comparison);

SHK_END_DECLS

#endif
