/* The result of each test on each node, built from the ranks' events. */
#ifndef CLI_CHECKS_SUITE_RESULTS_H
#define CLI_CHECKS_SUITE_RESULTS_H

#include "cli/checks/suite/cases.h"
#include "cli/checks/suite/runner/events.h"
#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

typedef enum {
  SHK_TEST_OPEN, /* not begun, or not finished */
  SHK_TEST_PASS,
  SHK_TEST_FLAKY,
  SHK_TEST_FAIL,
  SHK_TEST_TIMEOUT,
  SHK_TEST_SKIPPED,
  SHK_TEST_NOT_STARTED,
  SHK_TEST_BUSY,
  SHK_TEST_CUT_SHORT,
} shk_test_state_t;

enum { SHK_TEST_STATE_COUNT = SHK_TEST_CUT_SHORT + 1 };

typedef struct {
  shk_test_state_t state;
  shk_test_row_t row; /* its name is NULL until the first event */
  shk_cases_t cases;
  bool is_running;
  shk_cases_t attempt_cases; /* of the attempt that runs */
  shk_text_t tail;           /* of that attempt's output */
  int64_t began_ns;
  shk_test_state_t failure; /* of the latest attempt that failed, if any did */
} shk_test_entry_t;

typedef struct {
  const char *name; /* NULL if the node is unknown */
  bool has_info;
  char variable[32];
  uint32_t model;
  uint32_t present;
  char *accelerators; /* their description */
} shk_suite_node_t;

/* The nodes are the result's first hosts. A single-node run, whose hosts are ranks, has one. */
typedef struct {
  shk_run_t *run;
  shk_suite_plan_t plan;
  uint64_t digest;
  uint32_t node_count;
  shk_suite_node_t *nodes;
  shk_test_entry_t *entries;
  uint32_t *closed; /* for each test, on how many nodes it is no longer open */
  size_t cases_kept;
} shk_suite_results_t;

/* Free it after a failure too. */
shk_status_t shk_suite_results_open(shk_suite_results_t *results, shk_run_t *run,
                                    shk_error_t *error);
void shk_suite_results_free(shk_suite_results_t *results);

shk_test_entry_t *shk_suite_results_entry(const shk_suite_results_t *results, uint32_t test,
                                          uint32_t node);

/* False if the event is out of its order. */
bool shk_suite_results_add_event(shk_suite_results_t *results, uint32_t node,
                                 const shk_event_t *event);

/* Closes an open entry for which no more events will come. */
void shk_suite_results_cut_short(shk_suite_results_t *results, uint32_t test, uint32_t node,
                                 const char *why);

SHK_END_DECLS

#endif
