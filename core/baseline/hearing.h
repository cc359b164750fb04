/* One family's comparison in progress, and the stages of it. */
#ifndef CORE_BASELINE_HEARING_H
#define CORE_BASELINE_HEARING_H

#include "core/baseline/comparison.h"
#include "core/baseline/docket.h"
#include "core/baseline/matches.h"

SHK_BEGIN_DECLS

typedef struct {
  const shk_comparison_t *comparison;
  const shk_examiner_t *examiner; /* NULL for saved figures */
  shk_family_t family;
  shk_side_t before;
  shk_side_t now;
  shk_matches_t *tracks; /* one for each of now's */
  shk_family_outcome_t *outcome;
  shk_docket_t *docket; /* of the outcome's findings */
} shk_hearing_t;

typedef enum { SHK_RETRIAL_CLEARED, SHK_RETRIAL_UNSURE, SHK_RETRIAL_CONFIRMED } shk_retrial_t;

/* retrial.c: each measures alone what looks slowed, and says what it gave if that repeats. */
shk_retrial_t shk_retry_all(const shk_hearing_t *hearing, const shk_matches_t *matches,
                            double *share_left);
shk_retrial_t shk_retry_one(const shk_hearing_t *hearing, const shk_matches_t *matches,
                            const shk_match_t *match, double *score);

/* company.c: for a merge's network figures, marks each match by how the others of its run did. */
void shk_hearing_weigh_company(const shk_hearing_t *hearing, const shk_matches_t *matches);

/* charges.c: makes findings of the matches that slowed. */
void shk_hearing_charge(const shk_hearing_t *hearing);

/* changes.c: lists what is clearly better or worse. */
void shk_hearing_list_changes(const shk_hearing_t *hearing, const shk_matches_t *matches);

/* "fab0 tx bandwidth", "GPU 3 gemm fp32", "all_reduce (float, sum) of 8 ranks, 1 MiB". Without a
 * figure, it names no device. */
void shk_track_name(const shk_track_t *track, const shk_figure_t *figure, char *name, size_t size);

typedef bool shk_match_test_fn(const shk_matches_t *matches, const shk_match_t *match);

/* Of the matches that pass the test, the one in the middle by its change; NULL if there is none. */
const shk_match_t *shk_matches_middle(const shk_matches_t *matches, shk_match_test_fn *test,
                                      size_t *count);

SHK_END_DECLS

#endif
