/* The figures of one track, each beside what the baseline had. */
#ifndef CORE_BASELINE_MATCHES_H
#define CORE_BASELINE_MATCHES_H

#include "core/baseline/likeness.h"

SHK_BEGIN_DECLS

enum { SHK_PARTS = 32 };

/* For each host, a bit for each part that a finding explains; those of the first stand for the
 * collectives. The caller frees it. NULL for lack of memory. */
uint32_t *shk_accused_parts(const shk_result_t *result, shk_family_t family);

/* One of the two runs, as far as one family goes. */
typedef struct {
  const shk_result_t *result;
  shk_directory_t directory;
  shk_tracks_t tracks;
  uint32_t *accused;
} shk_side_t;

/* False for lack of memory. Close it either way. */
bool shk_side_open(const shk_result_t *result, shk_family_t family, shk_side_t *side);
void shk_side_close(shk_side_t *side);

typedef struct {
  const shk_figure_t *now;
  float own;    /* its own earlier score, or 0 */
  float before; /* what it is judged by: that, or its class's if it was new or faulty */
  float noise;  /* of the logarithm of a change */
  bool by_class;
  bool excused; /* a finding already explains it */
  bool slowed;  /* by enough to matter, and even at its best */
  bool cleared; /* by measuring again */
  bool charged;
  bool fell_with_its_run; /* in a merge, most of the nodes that were measured with it slowed too */
  bool lacks_witness; /* in a merge, too few were measured with it to show that it is the cause */
} shk_match_t;

typedef struct {
  const shk_track_t *track;
  shk_tolerance_t tolerance;
  shk_match_t *items;
  size_t count;
} shk_matches_t;

/* With no like track, or nothing in it to go by, there are none. False for lack of memory. The
 * caller frees the items. */
bool shk_matches_make(const shk_side_t *before, const shk_side_t *now, const shk_track_t *track,
                      shk_matches_t *matches);

/* The match of the same host and part as that figure, which may be another track's; or NULL. */
const shk_match_t *shk_matches_find(const shk_matches_t *matches, const shk_figure_t *figure);

/* Whether a fall from one score to the other matters and is outside that noise. */
bool shk_is_clear_fall(const shk_tolerance_t *tolerance, double from, double to, double noise);

/* The score from which a match is good: halfway to where a fall would matter. */
double shk_good_line(const shk_tolerance_t *tolerance, double before);

SHK_END_DECLS

#endif
