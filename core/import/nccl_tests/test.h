/* One run of an nccl-tests program, read from its log or its JSON. */
#ifndef CORE_IMPORT_NCCL_TESTS_TEST_H
#define CORE_IMPORT_NCCL_TESTS_TEST_H

#include "core/base/limits.h"
#include "core/config/nameset.h"
#include "core/model/result.h"

SHK_BEGIN_DECLS

#define SHK_NCCL_NO_NAME "unknown" /* of a collective that the log does not name */
#define SHK_NCCL_HIGHEST_RATE 1e6  /* GB/s; no real test prints more */

/* Each is NaN where there is none. */
typedef struct {
  double time_us;
  double algorithm_rate; /* GB/s, as is the next */
  double bus_rate;
  double wrong;
  double largest_error; /* printed by old versions; rounding alone makes it more than 0 */
} shk_nccl_figures_t;

typedef struct {
  uint64_t bytes;
  char type[16];
  char op[16];
  int64_t root;                     /* -1 where there is none */
  shk_nccl_figures_t placements[2]; /* out of place, and in place */
} shk_nccl_row_t;

/* Start from {0}, and set `source`. */
typedef struct {
  char source[SHK_ERROR_SIZE / 2]; /* "FILE:LINE" */
  char name[32];                   /* as shakedown calls the collective, or "" */

  shk_nameset_t nodes;
  shk_nameset_t timed_nodes; /* of the first group, which alone is in the table */
  shk_nameset_t devices;
  uint32_t listed_ranks;
  uint32_t timed_ranks;
  uint64_t timed_group;
  uint64_t highest_rank;
  bool has_more_ranks; /* than it lists, as its bandwidths show */
  bool hosts_in_doubt; /* some may be missing, or their names do not tell them apart */
  char gpu[64];        /* the model of all its ranks, or "mixed" */

  shk_result_t result; /* has the rows so far */
  size_t broken_rows;
  bool checked;
  double wrong;
  uint64_t first_wrong_bytes;
  double best_bus_rate;
  double shortest_us;

  bool has_check_total;
  bool check_failed;
  bool has_mean;
  double mean_bus_rate;
  bool too_slow;

  char failure[SHK_ERROR_SIZE / 2];   /* the first thing that stopped it, or "" */
  char ecc_node[SHK_HOST_NAME_SIZE];  /* the node that reported an uncorrectable ECC error, or "" */
  char own_fault[SHK_ERROR_SIZE / 2]; /* shakedown's verdict below the table, if that failed */
  char drill[128];
} shk_nccl_test_t;

/* Finds the collective in a program's name, a command line or a file's name. Leaves `name` as it
 * is if there is none. */
void shk_nccl_find_name(const char *text, char *name, size_t size);

/* `device` is anything that tells the GPUs of one node apart. */
shk_status_t shk_nccl_test_add_rank(shk_nccl_test_t *test, uint64_t rank, uint64_t group,
                                    const char *node, const char *device, shk_error_t *error);
void shk_nccl_test_add_gpu(shk_nccl_test_t *test, const char *model);
void shk_nccl_test_add_row(shk_nccl_test_t *test, const shk_nccl_row_t *row);

/* Adds the verdict to the test's result, and hands that over. */
shk_result_t shk_nccl_test_take_result(shk_nccl_test_t *test);
void shk_nccl_test_free(shk_nccl_test_t *test);

SHK_END_DECLS

#endif
