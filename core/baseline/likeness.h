/* What may be compared with what, and how large a change must be to matter. */
#ifndef CORE_BASELINE_LIKENESS_H
#define CORE_BASELINE_LIKENESS_H

#include "core/baseline/tracks.h"

SHK_BEGIN_DECLS

/* Whether the runs measured that family in ways that differ; if so, `why` says how. What one of
 * them does not record is no difference. */
bool shk_runs_differ(const shk_result_t *before, const shk_result_t *now, shk_family_t family,
                     char *why, size_t size);

/* The earlier track of the same work, or NULL. */
const shk_track_t *shk_tracks_find_like(const shk_tracks_t *before, const shk_tracks_t *now,
                                        const shk_track_t *track);

/* Whether the earlier track's median can speak for a host that it lacks. */
bool shk_track_is_class_of(const shk_result_t *before, const shk_track_t *earlier,
                           const shk_track_t *track);

typedef struct {
  double share;     /* of the earlier score, below which a change matters */
  double margin_us; /* and by which a time must have grown too */
  bool is_crowded;  /* the hosts share CPUs, so the scheduler has a say in each figure */
} shk_tolerance_t;

/* `same_hosts`: both runs had the same ones, and so the same distances between them. */
shk_tolerance_t shk_tolerance_for(const shk_result_t *before, const shk_result_t *now,
                                  const shk_track_t *track, bool same_hosts);

/* Whether the figures are of copies between the ranks of one node, which any other work on its CPUs
 * slows as much as a fault could. */
bool shk_is_cpu_traffic(const shk_result_t *result, shk_family_t family);

/* The score below which a fall from `before` matters. */
double shk_tolerance_line(const shk_tolerance_t *tolerance, double before);

SHK_END_DECLS

#endif
