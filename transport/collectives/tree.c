/* Binomial trees. A rank's subtree is itself and the ranks that follow it, and its children are 1,
 * 2, 4 and so on places after it. */
#include "transport/collectives/algorithms.h"

typedef struct {
  bool is_root;
  uint32_t parent;
  uint32_t reach; /* a power of two; the children are nearer than this */
  uint32_t size;  /* of the subtree */
} node_t;

static node_t node_of(const shk_job_t *job) {
  const uint32_t place = shk_job_before(job, job->call->root);
  uint32_t reach = 1;
  while (reach < job->ranks && (place & reach) == 0) {
    reach *= 2;
  }
  return (node_t){.is_root = place == 0,
                  .parent = shk_job_before(job, reach),
                  .reach = reach,
                  .size = SHK_MIN(reach, job->ranks - place)};
}

/* What a child's subtree has of a buffer with a block for each rank of this one's. */
static size_t child_bytes(const shk_job_t *job, node_t node, uint32_t child) {
  return child < node.size ? SHK_MIN(child, node.size - child) * job->block : 0;
}

shk_status_t shk_tree_broadcast(const shk_job_t *job) {
  const node_t node = node_of(job);
  if (node.is_root) {
    shk_region_copy(job->output, job->input, job->block);
  } else {
    SHK_TRY(shk_job_receive(job, node.parent, job->output, job->block));
  }
  for (uint32_t child = node.reach / 2; child > 0; child /= 2) {
    if (child < node.size) {
      SHK_TRY(shk_job_send(job, shk_job_after(job, child), job->output, job->block));
    }
  }
  return SHK_OK;
}

shk_status_t shk_tree_reduce(const shk_job_t *job) {
  const node_t node = node_of(job);
  const shk_region_t arrival = job->team->scratch;
  const shk_region_t total = node.is_root ? job->output : shk_region_at(arrival, SHK_SMALL_BYTES);
  shk_region_t so_far = job->input;
  for (uint32_t child = 1; child < node.size; child *= 2) {
    SHK_TRY(shk_job_receive(job, shk_job_after(job, child), arrival, job->block));
    shk_job_combine(job, total.data, so_far.data, arrival.data, job->block);
    so_far = total;
  }
  if (!node.is_root) {
    return shk_job_send(job, node.parent, so_far, job->block);
  }
  shk_job_conclude(job, total.data, job->block);
  return SHK_OK;
}

shk_status_t shk_tree_gather(const shk_job_t *job) {
  const node_t node = node_of(job);
  const shk_region_t subtree = job->team->scratch;
  shk_region_copy(subtree, job->input, job->block);
  for (uint32_t child = 1; child < node.size; child *= 2) {
    SHK_TRY(shk_job_receive(job, shk_job_after(job, child),
                            shk_region_at(subtree, child * job->block),
                            child_bytes(job, node, child)));
  }
  if (!node.is_root) {
    return shk_job_send(job, node.parent, subtree, node.size * job->block);
  }
  const size_t before = job->rank * job->block;
  const size_t after = (job->ranks - job->rank) * job->block;
  shk_region_copy(shk_region_at(job->output, before), subtree, after);
  shk_region_copy(job->output, shk_region_at(subtree, after), before);
  return SHK_OK;
}

shk_status_t shk_tree_scatter(const shk_job_t *job) {
  const node_t node = node_of(job);
  const shk_region_t subtree = job->team->scratch;
  if (node.is_root) {
    const size_t before = job->rank * job->block;
    const size_t after = (job->ranks - job->rank) * job->block;
    shk_region_copy(subtree, shk_region_at(job->input, before), after);
    shk_region_copy(shk_region_at(subtree, after), job->input, before);
  } else {
    SHK_TRY(shk_job_receive(job, node.parent, subtree, node.size * job->block));
  }
  for (uint32_t child = node.reach / 2; child > 0; child /= 2) {
    SHK_TRY(shk_job_send(job, shk_job_after(job, child), shk_region_at(subtree, child * job->block),
                         child_bytes(job, node, child)));
  }
  shk_region_copy(job->output, subtree, job->block);
  return SHK_OK;
}
