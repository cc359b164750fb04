/* Handles what several saved results have in common. `results` is an array of [name, result]. */
#ifndef CORE_IMPORT_DUPLICATES_H
#define CORE_IMPORT_DUPLICATES_H

#include "core/import/host_table.h"

SHK_BEGIN_DECLS

/* Whether two findings from different runs are the same fault, apart from their figures. If so,
 * adds the direction of `other` to `known`. */
bool shk_finding_merge_duplicate(shk_finding_t *known, const shk_finding_t *other);

/* The hosts that a run tested, or NULL for none. The "healthy" list is optional; without it, all
 * hosts count as tested unless the run was incomplete. */
const json_t *shk_saved_tested_hosts(const json_t *saved);

/* Sets the "file" of a row that has none, and its "started" if the run's start time is known. */
void shk_merge_label_row(json_t *row, json_t *file, const json_t *saved);

/* For a merge: drops the rows that an earlier result has too, as when a run is given beside a merge
 * that holds it, and labels each other row. */
shk_status_t shk_merge_drop_duplicate_rows(json_t *results, shk_error_t *error);

/* Marks the hosts that a run left untested, unless another run tested them. A suite or an
 * nccl-tests log tests too little to count. Call after the pairs are judged, and before the results
 * are merged. */
void shk_merge_mark_untested(const json_t *results, const shk_host_table_t *host_table,
                             shk_result_t *result);

/* Call after the merge. A node that appears both by name and as ranks takes the blame of its
 * ranks. */
shk_status_t shk_merge_blame_nodes(shk_result_t *result, shk_error_t *error);

SHK_END_DECLS

#endif
