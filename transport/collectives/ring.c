/* Each rank receives from the one before it and sends to the one after. */
#include "transport/collectives/algorithms.h"
#include "transport/collectives/pipeline.h"

static shk_extent_t chunk_of_block(const shk_task_t *task, shk_chunking_t chunking,
                                   uint64_t chunk) {
  return shk_extent_part(task, (shk_extent_t){.size = task->block}, chunking.chunks, chunk);
}

static shk_hop_t hop_to_next(const shk_task_t *task) {
  return (shk_hop_t){.in.rank = shk_task_before(task, 1), .out.rank = shk_task_after(task, 1)};
}

static shk_hop_t broadcast_hop(const shk_task_t *task, shk_chunking_t chunking, uint64_t index) {
  const shk_extent_t chunk = chunk_of_block(task, chunking, index);
  shk_hop_t hop = hop_to_next(task);
  if (task->rank == task->call->root) {
    hop.out.region = shk_region_at(task->input, chunk.offset);
  } else {
    hop.in.region = shk_region_at(task->output, chunk.offset);
    hop.in.size = chunk.size;
  }
  hop.out.size = hop.out.rank == task->call->root ? 0 : chunk.size;
  return hop;
}

shk_status_t shk_chain_broadcast(const shk_task_t *task) {
  const shk_chunking_t chunking = shk_chunk_block(task, task->block);
  SHK_TRY(shk_pipeline_run(task, chunking, chunking.chunks, broadcast_hop));
  if (task->rank == task->call->root) {
    shk_region_copy(task->output, task->input, task->block);
  }
  return SHK_OK;
}

static shk_hop_t reduce_hop(const shk_task_t *task, shk_chunking_t chunking, uint64_t index) {
  const shk_extent_t chunk = chunk_of_block(task, chunking, index);
  shk_hop_t hop = hop_to_next(task);
  if (hop.in.rank == task->call->root) {
    hop.out.region = shk_region_at(task->input, chunk.offset);
  } else {
    hop.in.size = chunk.size;
    hop.operand = task->input.data + chunk.offset;
  }
  if (task->rank == task->call->root) {
    hop.in.region = shk_region_at(task->output, chunk.offset);
    hop.is_last = true;
  } else {
    hop.out.size = chunk.size;
  }
  return hop;
}

shk_status_t shk_chain_reduce(const shk_task_t *task) {
  const shk_chunking_t chunking = shk_chunk_block(task, task->block);
  return shk_pipeline_run(task, chunking, chunking.chunks, reduce_hop);
}

/* The buffer has a share for each rank. A chunk of each share goes round the ring to be reduced, to
 * be spread, or first one and then the other; then the next chunk does, so that what is passed on
 * is still in the cache. */

static bool reduces(const shk_task_t *task) {
  return task->call->collective != SHK_ALL_GATHER;
}

static bool spreads(const shk_task_t *task) {
  return task->call->collective != SHK_REDUCE_SCATTER;
}

static uint64_t steps_of_a_chunk(const shk_task_t *task) {
  return (uint64_t)(task->ranks - 1) * (reduces(task) && spreads(task) ? 2 : 1);
}

/* Reduction starts one rank further back, so that it ends at the share's owner. */
static shk_extent_t share_at_step(const shk_task_t *task, uint64_t step) {
  const shk_extent_t whole = {.size = shk_call_bytes(task->call, task->ranks)};
  return shk_extent_part(task, whole, task->ranks,
                         shk_task_before(task, step + (reduces(task) ? 1 : 0)));
}

static void describe_arrival(const shk_task_t *task, shk_chunking_t chunking, uint64_t step,
                             uint64_t number, shk_hop_t *hop) {
  const shk_extent_t share = share_at_step(task, step);
  const shk_extent_t chunk = shk_extent_part(task, share, chunking.chunks, number);
  const uint64_t reducing_steps = reduces(task) ? task->ranks - 1 : 0;
  hop->in.size = chunk.size;
  hop->operand = step <= reducing_steps ? task->input.data + chunk.offset : NULL;
  hop->is_last = step == reducing_steps;
  if (step >= reducing_steps) {
    hop->in.region = shk_region_at(task->output, chunk.offset - (spreads(task) ? 0 : share.offset));
  }
}

/* The hop that receives a chunk for the last time also sends a new one, so that no link idles. */
static shk_hop_t ring_hop(const shk_task_t *task, shk_chunking_t chunking, uint64_t index) {
  const uint64_t steps = steps_of_a_chunk(task);
  const uint64_t round = index / chunking.depth;
  const uint64_t step = round % steps;
  const uint64_t number = (round / steps * chunking.depth) + (index % chunking.depth);
  shk_hop_t hop = hop_to_next(task);
  if (step != 0) {
    describe_arrival(task, chunking, step, number, &hop);
    hop.out.size = hop.in.size;
    return hop;
  }
  if (round != 0) {
    describe_arrival(task, chunking, steps, number - chunking.depth, &hop);
  }
  if (number < chunking.chunks) {
    const shk_extent_t chunk =
        shk_extent_part(task, share_at_step(task, 0), chunking.chunks, number);
    hop.out.region = shk_region_at(reduces(task) ? task->input : task->output, chunk.offset);
    hop.out.size = chunk.size;
  }
  return hop;
}

static shk_status_t go_round(const shk_task_t *task) {
  const shk_extent_t whole = {.size = shk_call_bytes(task->call, task->ranks)};
  const shk_chunking_t chunking =
      shk_chunk_block(task, shk_extent_part(task, whole, task->ranks, 0).size);
  return shk_pipeline_run(task, chunking,
                          (chunking.chunks * steps_of_a_chunk(task)) + chunking.depth, ring_hop);
}

shk_status_t shk_ring_all_reduce(const shk_task_t *task) {
  return go_round(task);
}

shk_status_t shk_ring_reduce_scatter(const shk_task_t *task) {
  return go_round(task);
}

shk_status_t shk_ring_all_gather(const shk_task_t *task) {
  shk_region_copy(shk_region_at(task->output, task->rank * task->block), task->input, task->block);
  return go_round(task);
}
