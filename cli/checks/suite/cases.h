/* The cases of one test on one node, as an object of result.json's rows by class and name. */
#ifndef CLI_CHECKS_SUITE_CASES_H
#define CLI_CHECKS_SUITE_CASES_H

#include <jansson.h>

#include "cli/checks/suite/runner/junit.h"

SHK_BEGIN_DECLS

/* The limit for a whole run. Beyond it, up to as many again are kept if they failed or are
 * flaky. */
enum { SHK_MOST_CASES_KEPT = 200000 };

/* If one attempt reports a case twice, the more severe status counts. Returns how many rows it
 * added. */
size_t shk_cases_add(json_t *cases, const shk_test_case_t *item);
bool shk_cases_contain(const json_t *cases, const shk_test_case_t *item);

/* Merges a later attempt's cases: one that has both failed and passed is flaky. Returns how many
 * were already there. */
size_t shk_cases_merge(json_t *cases, json_t *later);

shk_case_status_t shk_cases_status(const json_t *row);
bool shk_cases_have_flaky(json_t *cases);

/* A new array of the rows. */
json_t *shk_cases_list(json_t *cases);

SHK_END_DECLS

#endif
