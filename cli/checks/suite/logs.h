/* Where the output of attempts is kept: whole in a file, and its tail in the result.
 * With no folder for the results, the functions for files do nothing. */
#ifndef CLI_CHECKS_SUITE_LOGS_H
#define CLI_CHECKS_SUITE_LOGS_H

#include "cli/checks/suite/results.h"

SHK_BEGIN_DECLS

enum { SHK_TEST_FOLDER_SIZE = 80 };

typedef struct {
  const shk_suite_results_t *results;
  uint32_t test;
  uint32_t node;
  size_t attempt; /* from 1 */
} shk_log_t;

/* Within the results' folder: "tests/03-pmap_test". It is safe and distinct for any name. */
void shk_test_folder(const shk_suite_plan_t *plan, uint32_t test,
                     char folder[SHK_TEST_FOLDER_SIZE]);

void shk_log_create(shk_log_t log);
void shk_log_append(shk_log_t log, const char *bytes, size_t count);

/* The path within the results' folder, or NULL if there is none. It is in the result's pool. */
const char *shk_log_path(shk_log_t log);

/* Keeps only the last few KiB. */
void shk_tail_add(shk_text_t *tail, const char *bytes, size_t count);

/* Without a terminal's escapes. */
const char *shk_tail_text(shk_pool_t *pool, const shk_text_t *tail);

SHK_END_DECLS

#endif
