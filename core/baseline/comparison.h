/* A run against its baseline. docs/baselines.md has the rules. */
#ifndef CORE_BASELINE_COMPARISON_H
#define CORE_BASELINE_COMPARISON_H

#include "core/baseline/tracks.h"

SHK_BEGIN_DECLS

/* A live run's way to have a change confirmed. */
typedef struct {
  /* Measures the figure's subject alone, over the network with `partner`. Gives its value in the
   * track's unit, or 0 if the reading is spoilt. */
  double (*measure)(void *context, const shk_track_t *track, const shk_figure_t *figure,
                    uint32_t partner);
  /* Writes the command that measures it again, as far as the baseline and the hosts; and gives a
   * new object of evidence about the figure's subject, or NULL. */
  json_t *(*describe)(void *context, const shk_track_t *track, const shk_figure_t *figure,
                      shk_text_t *retest);
  void *context;
} shk_examiner_t;

typedef struct {
  bool judged;
  size_t compared;
  json_t *changes;
  shk_result_t held; /* its findings and notes, with hosts of no name */
} shk_family_outcome_t;

/* Start from {0}, and fill in the first two. */
typedef struct shk_comparison {
  const char *path;
  shk_result_t before;
  shk_family_outcome_t families[SHK_FAMILY_COUNT];
} shk_comparison_t;

/* Judges one family while its phase can still measure; again, if the phase is repeated. What it
 * finds is held back, so that later phases test all the hosts. Without an examiner, the figures
 * must prove a change by themselves. */
void shk_comparison_judge(shk_comparison_t *comparison, const shk_result_t *now,
                          shk_family_t family, const shk_examiner_t *examiner);

/* Once: judges the other families, and adds the findings, notes, check and "baseline" section. */
void shk_comparison_finish(shk_comparison_t *comparison, shk_result_t *now);
void shk_comparison_free(shk_comparison_t *comparison);

SHK_END_DECLS

#endif
