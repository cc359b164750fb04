/* Children that work side by side: their deadlines, their turns and their results. */
#ifndef GPU_RUNNER_GANG_H
#define GPU_RUNNER_GANG_H

#include "gpu/runner/child.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_child_t child;
  shk_device_progress_t latest; /* whose result it is if the child stops now */
  int64_t heard_ns;
  uint64_t ticket; /* its place in the queue for a turn; 0 if it is not in it */
} shk_hand_t;

/* Start with the first two fields set, and the rest zero. */
typedef struct {
  const shk_runner_t *runner;
  shk_device_results_t *results;
  uint32_t count;
  shk_hand_t hands[SHK_MAX_DEVICES];
  shk_hand_t *has_turn;
  uint64_t tickets;
} shk_gang_t;

/* A child that cannot be started is a result too. */
void shk_gang_add(shk_gang_t *gang, shk_order_t *order);

/* Returns once no child is left. False if the caller stopped it. */
bool shk_gang_finish(shk_gang_t *gang);

SHK_END_DECLS

#endif
