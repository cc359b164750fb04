/* The options of `coll`, as written. sweep.h turns them into a list of measurements. */
#ifndef CLI_SETTINGS_COLL_H
#define CLI_SETTINGS_COLL_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

#define SHK_ALL_ROOTS UINT32_MAX
#define SHK_MAX_COLL_BYTES (UINT64_C(1) << 38U)

/* Which tool's output format to print. */
typedef enum { SHK_STYLE_OWN, SHK_STYLE_NCCL_TESTS, SHK_STYLE_HCCL_DEMO } shk_style_t;

typedef enum { SHK_MEASURE_BANDWIDTH, SHK_MEASURE_LATENCY } shk_measure_t;

/* How the ranks' times become one. The first four are the values of nccl-tests' -a. */
typedef enum {
  SHK_AVERAGE_FIRST,
  SHK_AVERAGE_MEAN,
  SHK_AVERAGE_LEAST,
  SHK_AVERAGE_MOST,
  SHK_AVERAGE_ROOT,
} shk_average_t;

typedef enum {
  SHK_SPLIT_NONE,
  SHK_SPLIT_AND,
  SHK_SPLIT_OR,
  SHK_SPLIT_MOD,
  SHK_SPLIT_DIV,
} shk_split_kind_t;

/* Ranks for which RANK KIND OPERAND is the same form a group. */
typedef struct {
  shk_split_kind_t kind;
  uint32_t operand; /* never 0 where it divides */
} shk_split_t;

/* Zero or NULL where the user did not say and there is no default. */
typedef struct {
  const char *test;
  uint32_t types; /* a bit for each shk_type_t */
  uint32_t ops;   /* a bit for each shk_op_t */
  uint32_t root;  /* or SHK_ALL_ROOTS */

  /* nccl-tests' sizes, which are of the larger buffer. */
  uint64_t min_bytes;
  uint64_t max_bytes;
  uint64_t step_bytes;
  uint32_t step_factor;
  /* hccl_demo's, which are of the input. */
  uint64_t input_bytes;
  uint64_t input_min;
  uint64_t input_max;
  uint32_t input_doublings;

  uint32_t iterations;
  uint32_t warmups;
  uint32_t aggregated;
  uint32_t cycles; /* 0: until stopped */
  uint32_t graph_launches;
  uint32_t checks;
  uint32_t average;  /* shk_average_t */
  uint32_t blocking; /* shk_pace_t */
  shk_measure_t measure;
  bool same_buffers;

  uint32_t threads;
  uint32_t gpus;
  bool mpi;
  shk_split_t split;
  shk_split_t split_mask;
  const char *members;
  const char *pairs;
  uint32_t node_ranks;
  uint32_t box_ranks;

  /* In bytes a second. */
  double least_bus_rate;
  double scale_up_rate;
  double scale_out_rate;

  shk_style_t style;
  const char *json_file;
  const char *result_csv;
  const char *data_csv;
  uint32_t unused; /* written by flags that change nothing */
} shk_coll_options_t;

SHK_END_DECLS

#endif
