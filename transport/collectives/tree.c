/* Binomial trees. A rank's subtree is itself and the ranks that follow it, and its children are 1,
 * 2, 4 and so on places after it. */
#include "transport/collectives/algorithms.h"

typedef struct {
  bool is_root;
  uint32_t parent;
  uint32_t reach; /* a power of two; the children are nearer than this */
  uint32_t size;  /* of the subtree */
} node_t;

static node_t node_of(const shk_task_t *task) {
  const uint32_t place = shk_task_before(task, task->call->root);
  uint32_t reach = 1;
  while (reach < task->ranks && (place & reach) == 0) {
    reach *= 2;
  }
  return (node_t){.is_root = place == 0,
                  .parent = shk_task_before(task, reach),
                  .reach = reach,
                  .size = SHK_MIN(reach, task->ranks - place)};
}

/* What a child's subtree has of a buffer with a block for each rank of this one's. */
static size_t child_bytes(const shk_task_t *task, node_t node, uint32_t child) {
  return child < node.size ? SHK_MIN(child, node.size - child) * task->block : 0;
}

shk_status_t shk_tree_broadcast(const shk_task_t *task) {
  const node_t node = node_of(task);
  if (node.is_root) {
    shk_region_copy(task->output, task->input, task->block);
  } else {
    SHK_TRY(shk_task_receive(task, node.parent, task->output, task->block));
  }
  for (uint32_t child = node.reach / 2; child > 0; child /= 2) {
    if (child < node.size) {
      SHK_TRY(shk_task_send(task, shk_task_after(task, child), task->output, task->block));
    }
  }
  return SHK_OK;
}

shk_status_t shk_tree_reduce(const shk_task_t *task) {
  const node_t node = node_of(task);
  const shk_region_t arrival = task->comm->scratch;
  const shk_region_t total = node.is_root ? task->output : shk_region_at(arrival, SHK_SMALL_BYTES);
  shk_region_t so_far = task->input;
  for (uint32_t child = 1; child < node.size; child *= 2) {
    SHK_TRY(shk_task_receive(task, shk_task_after(task, child), arrival, task->block));
    shk_task_combine(task, total.data, so_far.data, arrival.data, task->block);
    so_far = total;
  }
  if (!node.is_root) {
    return shk_task_send(task, node.parent, so_far, task->block);
  }
  shk_task_finalize(task, total.data, task->block);
  return SHK_OK;
}

shk_status_t shk_tree_gather(const shk_task_t *task) {
  const node_t node = node_of(task);
  const shk_region_t subtree = task->comm->scratch;
  shk_region_copy(subtree, task->input, task->block);
  for (uint32_t child = 1; child < node.size; child *= 2) {
    SHK_TRY(shk_task_receive(task, shk_task_after(task, child),
                             shk_region_at(subtree, child * task->block),
                             child_bytes(task, node, child)));
  }
  if (!node.is_root) {
    return shk_task_send(task, node.parent, subtree, node.size * task->block);
  }
  shk_task_rotate(task, task->output, subtree, task->ranks - task->rank);
  return SHK_OK;
}

shk_status_t shk_tree_scatter(const shk_task_t *task) {
  const node_t node = node_of(task);
  const shk_region_t subtree = task->comm->scratch;
  if (node.is_root) {
    shk_task_rotate(task, subtree, task->input, task->rank);
  } else {
    SHK_TRY(shk_task_receive(task, node.parent, subtree, node.size * task->block));
  }
  for (uint32_t child = node.reach / 2; child > 0; child /= 2) {
    SHK_TRY(shk_task_send(task, shk_task_after(task, child),
                          shk_region_at(subtree, child * task->block),
                          child_bytes(task, node, child)));
  }
  shk_region_copy(task->output, subtree, task->block);
  return SHK_OK;
}
