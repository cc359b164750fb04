/* Judges the tests of nccl-tests against each other, and against --expect. One log seldom tells
 * which of its nodes is bad, but the logs of many pairs or nodes do. */
#ifndef CORE_IMPORT_NCCL_TESTS_CROSS_CHECK_H
#define CORE_IMPORT_NCCL_TESTS_CROSS_CHECK_H

#include "core/import/expectations.h"

SHK_BEGIN_DECLS

/* Call before the saved results are merged into `result`, which has all their hosts; `nodes` are
 * its whole nodes. Adds findings of slowness to it, and amends the verdicts of single tests. */
shk_status_t shk_nccl_cross_check(shk_saved_results_t *all, const shk_expectations_t *expectations,
                                  const shk_hostlist_t *nodes, bool names_files,
                                  shk_result_t *result, shk_error_t *error);

SHK_END_DECLS

#endif
