/* The one place that fills in what a saved file lacks, because an older version wrote it or because
 * the format has no member for it. The rest of the program sees a loaded result as it would a live
 * one. Only the first function adds to what is written back. */
#ifndef CORE_IMPORT_UPGRADE_H
#define CORE_IMPORT_UPGRADE_H

#include "core/import/merge.h"

SHK_BEGIN_DECLS

/* 0.1.0 saved no "node_figures". If that run lacks them, adds them to the merged result from its
 * pairs. */
shk_status_t shk_upgrade_node_figures(const shk_saved_result_t *saved, bool names_file,
                                      shk_result_t *result, shk_error_t *error);

/* For each saved result, before it is merged. */
void shk_upgrade_findings(shk_result_t *saved);

/* Call last. */
void shk_upgrade_result(shk_result_t *result);

SHK_END_DECLS

#endif
