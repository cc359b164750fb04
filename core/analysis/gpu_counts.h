/* Whether a node has fewer GPUs than were expected, than its peers have or than its PCI bus shows.
 * Add every node to empty votes, and then ask about each. */
#ifndef CORE_ANALYSIS_GPU_COUNTS_H
#define CORE_ANALYSIS_GPU_COUNTS_H

#include "core/analysis/compare.h"

SHK_BEGIN_DECLS

/* What one node shows. */
typedef struct {
  uint32_t model;  /* a hash; 0 if it shows none */
  uint32_t usable; /* those that the driver lists */
  uint32_t on_bus;
  uint32_t other_accelerators; /* for which there is no back end */
  bool uses_cpus;              /* its CPUs are tested instead */
  bool is_masked;
  bool has_mig;
} shk_gpu_count_t;

typedef enum {
  SHK_GPUS_FINE,
  SHK_GPUS_FEWER_THAN_MOST, /* but it may be built that way, or masked */
  SHK_GPUS_FEWER_THAN_PEERS,
  SHK_GPUS_FEWER_THAN_EXPECTED,
  /* With the rest, nobody is at fault, but not all of the node is tested. */
  SHK_GPUS_HIDDEN_BY_MIG,
  SHK_GPUS_HIDDEN_BY_MASK,
  SHK_GPUS_NOT_LISTED, /* though they are on the bus */
  SHK_GPUS_NO_DEVICE,
} shk_gpu_verdict_t;

typedef struct {
  shk_gpu_verdict_t verdict;
  uint32_t due; /* how many it should have, with a verdict that says FEWER or MASK */
} shk_gpu_judgement_t;

typedef struct {
  uint32_t expected;  /* --expect gpus, or 0 */
  bool has_inventory; /* which knows better which nodes are of one kind, and has judged them */
  bool cpus_only;     /* --device cpu */
} shk_gpu_count_options_t;

void shk_gpu_count_add(shk_votes_t *votes, const shk_gpu_count_t *node);

/* For the device checks, which know what the driver and the bus show. */
shk_gpu_judgement_t shk_gpu_count_judge(const shk_votes_t *votes, const shk_gpu_count_t *node,
                                        shk_gpu_count_options_t options);

/* For a suite, which knows only `model` and `usable`, of any vendor's accelerators. `nodes`
 * includes those that never answered. */
shk_gpu_judgement_t shk_gpu_count_judge_by_model(const shk_votes_t *votes,
                                                 const shk_gpu_count_t *node, uint32_t expected,
                                                 uint32_t nodes);

SHK_END_DECLS

#endif
