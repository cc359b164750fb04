/* Pairs each figure of a series with its reference from the baseline. */
#ifndef CORE_ANALYSIS_BASELINE_MATCHES_H
#define CORE_ANALYSIS_BASELINE_MATCHES_H

#include "core/analysis/baseline/comparable.h"
#include "core/analysis/confirm.h"

SHK_BEGIN_DECLS

enum { SHK_PARTS = 32 };

/* For each host, a bit for each part that a finding already blames. Collectives use the entry of
 * host 0. NULL for lack of memory. */
uint32_t *shk_blamed_parts(shk_pool_t *pool, const shk_result_t *result, shk_family_t family);

/* One family's figures from one of the two runs. */
typedef struct {
  const shk_result_t *result;

  shk_series_set_t series_set;
  uint32_t *blamed;
} shk_compared_run_t;

/* False for lack of memory. Close it either way. */
bool shk_compared_run_open(const shk_result_t *result, shk_family_t family,
                           shk_compared_run_t *compared);
void shk_compared_run_close(shk_compared_run_t *compared);

typedef struct {
  const shk_figure_t *now;
  float own;    /* its own earlier score, or 0 */
  float before; /* the reference: `own`, or its class's median if it was new or faulty */
  float noise;  /* standard error of the logarithm of the change */
  bool by_class;
  bool explained; /* a finding already explains it */
  bool slowed;    /* significantly, even in its best reading */
  bool cleared;   /* by measuring again */
  bool reported;
  bool
      slowed_with_its_run; /* in a merge, most of the nodes that were measured with it slowed too */
  bool lacks_healthy_peer; /* in a merge, too few were measured with it to show that it is the cause
                            */
} shk_match_t;

typedef struct {
  const shk_figure_series_t *series;
  shk_tolerance_t tolerance;
  shk_match_t *items;
  size_t count;
} shk_matches_t;

/* There are no matches if the baseline has no comparable series, or no reference in it. False for
 * lack of memory.  */
bool shk_matches_make(shk_pool_t *pool, const shk_compared_run_t *before,
                      const shk_compared_run_t *now, const shk_figure_series_t *series,
                      shk_matches_t *matches);

/* The match with that figure's host and part, or NULL. The figure may be from another series. */
const shk_match_t *shk_matches_find(const shk_matches_t *matches, const shk_figure_t *figure);

/* What a match is held to, with that score as its reference. */
shk_limit_t shk_match_limit(const shk_matches_t *matches, const shk_match_t *match,
                            double reference);

SHK_END_DECLS

#endif
