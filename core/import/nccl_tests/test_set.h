/* The tests of nccl-tests in all the files, while they are judged against each other. */
#ifndef CORE_IMPORT_NCCL_TESTS_TEST_SET_H
#define CORE_IMPORT_NCCL_TESTS_TEST_SET_H

#include "core/import/expectations.h"

SHK_BEGIN_DECLS

typedef struct {
  const shk_nccl_test_row_t *row;
  shk_saved_result_t *saved;
  bool is_whole_result; /* as one that comes from a log is, so that the result's verdict is its own
                         */
  uint32_t *hosts;      /* of the merged result, ascending */
  uint32_t host_count;
  uint64_t subject; /* equal for tests of the same nodes */
  bool was_compared;
} shk_logged_test_t;

/* What is known of a host. All but the first are for one group of like tests, and are left as
 * zeros. */
typedef struct {
  shk_host_state_t blame; /* for slowness, by the findings of these tests */
  bool is_cleared;
  bool is_accused;
  uint32_t bad_tests;
  uint64_t first_subject;
} shk_logged_host_t;

typedef struct {
  shk_pool_t pool;
  SHK_LIST(shk_logged_test_t) tests; /* those of one saved result are adjacent */
  shk_logged_host_t *hosts;
  const shk_expectations_t *expectations;
  const shk_hostlist_t *nodes;
  bool names_files;
  shk_result_t *result;
} shk_test_set_t;

/* How one test did beside its like, or against --expect. */
typedef struct {
  shk_logged_test_t *test;
  double measured;
  bool is_good;
  bool is_bad;
  double halves[2];      /* the bus bandwidths out of place and in place, where it is compared */
  uint32_t only_suspect; /* scratch space */
} shk_outcome_t;

/* Tests that are alike, and what they were held to. */
typedef struct {
  shk_outcome_t *outcomes;
  size_t count;
  shk_target_t target;
  const char *collective;
  uint64_t bytes; /* the size at which they were compared; 0 if the target is the user's */
  bool may_name_nodes;
} shk_like_tests_t;

/* Adds a finding for each node that alone explains some of the bad tests, and one for all those
 * that no finding explains. */
void shk_like_tests_explain(shk_test_set_t *set, const shk_like_tests_t *like);

/* Adds the findings that tests of two nodes give as readings of pairs. */
shk_status_t shk_like_tests_locate(shk_test_set_t *set, const shk_like_tests_t *like,
                                   shk_error_t *error);

/* Compares each finished test with its like on other nodes. */
shk_status_t shk_test_set_compare(shk_test_set_t *set, shk_error_t *error);

/* Holds each finished test to --expect, as `coll` does: by its best bus bandwidth and its shortest
 * time. */
void shk_test_set_expect(shk_test_set_t *set);

SHK_END_DECLS

#endif
