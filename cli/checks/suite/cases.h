/* The cases of one test on one node, by class and name. */
#ifndef CLI_CHECKS_SUITE_CASES_H
#define CLI_CHECKS_SUITE_CASES_H

#include "cli/checks/suite/runner/junit.h"
#include "core/model/rows.h"

SHK_BEGIN_DECLS

/* The limit for a whole run. Beyond it, up to as many again are kept if they failed or are
 * flaky. */
enum { SHK_MOST_CASES_KEPT = 200000 };

typedef SHK_DICT(shk_case_row_t) shk_cases_t;

/* If one attempt reports a case twice, the more severe status counts. Returns how many rows it
 * added. */
size_t shk_cases_add(shk_pool_t *pool, shk_cases_t *cases, const shk_test_case_t *item);
bool shk_cases_contain(const shk_cases_t *cases, const shk_test_case_t *item);

/* Merges a later attempt's cases, and empties those: one that has both failed and passed is flaky.
 * Returns how many were already there. */
size_t shk_cases_merge(shk_pool_t *pool, shk_cases_t *cases, shk_cases_t *later);

SHK_END_DECLS

#endif
