/* Where saved results speak of the same thing. `results` is an array of [name, result]. */
#ifndef CORE_ARCHIVE_OVERLAP_H
#define CORE_ARCHIVE_OVERLAP_H

#include "core/archive/roll.h"

SHK_BEGIN_DECLS

/* Whether two runs found one fault, each with figures of its own. If so, `known` takes in the
 * direction of the other. */
bool shk_finding_absorb(shk_finding_t *known, const shk_finding_t *other);

/* The hosts that a run tested. The contract promises no list of the healthy; without it, only a
 * finished run tested its hosts. NULL for none. */
const json_t *shk_saved_tested_hosts(const json_t *saved);

/* Gives a row that has no "file" that one, and the time at which its run "started" if that is
 * known. */
void shk_overlap_label_row(json_t *row, json_t *file, const json_t *saved);

/* For a merge: drops the rows that an earlier result has too, as when a run is given beside a merge
 * that holds it, and labels each other row. */
shk_status_t shk_overlap_sort_rows(json_t *results, shk_error_t *error);

/* Before the results are merged, and after any pairs were judged. A suite or a log says little of
 * a node, and so does not make up for a run that left it untested. */
void shk_overlap_mark_missed(const json_t *results, const shk_roll_t *roll, shk_result_t *result);

/* After the merge: a node that is there both whole and as ranks shares its ranks' blame. */
shk_status_t shk_overlap_blame_nodes(shk_result_t *result, shk_error_t *error);

SHK_END_DECLS

#endif
