#include "core/analysis/locate/schedule.h"
#include "transport/collectives/algorithms.h"
#include "transport/collectives/pipeline.h"

/* Large enough to hide the pause after it; small enough that a slow link still shows progress. */
enum { ROUND_BYTES = 16 << 20 };

/* In place, what is sent is first copied out of the way, this much at a time. */
enum { STAGED_BYTES = SHK_COMMUNICATOR_BYTES / 2 };

/* A chunk of one of the buffer's blocks, going to or coming from a rank. */
static shk_task_message_t chunk_for(const shk_task_t *task, uint32_t rank, shk_region_t buffer,
                                    uint32_t block, shk_chunking_t chunking, uint64_t number) {
  const shk_extent_t whole = {.offset = block * task->block, .size = task->block};
  const shk_extent_t chunk = shk_extent_part(task, whole, chunking.chunks, number);
  return shk_task_message(rank, shk_region_at(buffer, chunk.offset), chunk.size);
}

/* A chunk for each partner in turn, so that no link waits for a pair that is behind. */
static shk_task_message_t partner_message(const shk_task_t *task, shk_region_t buffer,
                                          shk_chunking_t chunking, uint64_t index) {
  const uint32_t rounds = shk_round_robin_rounds(task->ranks);
  const uint32_t partner =
      shk_round_robin_partner(task->ranks, (uint32_t)(index % rounds), task->rank);
  const uint64_t chunk = index / rounds;
  return partner == task->rank || chunk >= chunking.chunks
             ? (shk_task_message_t){0}
             : chunk_for(task, partner, buffer, partner, chunking, chunk);
}

/* In place, a chunk is copied out well before the receive of its replacement starts. */
static shk_hop_t all2all_hop(const shk_task_t *task, shk_chunking_t chunking, uint64_t index) {
  shk_hop_t hop = {.out = partner_message(task, task->input, chunking, index),
                   .copies_out = task->call->in_place};
  if (index >= chunking.depth) {
    hop.in = partner_message(task, task->output, chunking, index - chunking.depth);
  }
  return hop;
}

shk_status_t shk_pairwise_all2all(const shk_task_t *task) {
  const size_t own = task->rank * task->block;
  shk_region_copy(shk_region_at(task->output, own), shk_region_at(task->input, own), task->block);
  const shk_chunking_t chunking = shk_chunk_block(task, task->block);
  const uint64_t exchanges = chunking.chunks * shk_round_robin_rounds(task->ranks);
  return shk_pipeline_run(task, chunking, exchanges + chunking.depth, all2all_hop);
}

/* The root serves the others a chunk at a time, so that none times out waiting for its turn. */
static shk_task_message_t star_message(const shk_task_t *task, shk_region_t buffer,
                                       shk_chunking_t chunking, uint64_t index) {
  if (task->rank != task->call->root) {
    return chunk_for(task, task->call->root, buffer, 0, chunking, index);
  }
  const uint32_t other = shk_task_after(task, (index % (task->ranks - 1)) + 1);
  return chunk_for(task, other, buffer, other, chunking, index / (task->ranks - 1));
}

static shk_hop_t inward_hop(const shk_task_t *task, shk_chunking_t chunking, uint64_t index) {
  return (shk_hop_t){.in = star_message(task, task->output, chunking, index)};
}

static shk_hop_t outward_hop(const shk_task_t *task, shk_chunking_t chunking, uint64_t index) {
  return (shk_hop_t){.out = star_message(task, task->input, chunking, index)};
}

shk_status_t shk_direct_gather(const shk_task_t *task) {
  const shk_chunking_t chunking = shk_chunk_block(task, task->block);
  if (task->rank != task->call->root) {
    return shk_pipeline_run(task, chunking, chunking.chunks, outward_hop);
  }
  shk_region_copy(shk_region_at(task->output, task->rank * task->block), task->input, task->block);
  return shk_pipeline_run(task, chunking, chunking.chunks * (task->ranks - 1), inward_hop);
}

shk_status_t shk_direct_scatter(const shk_task_t *task) {
  const shk_chunking_t chunking = shk_chunk_block(task, task->block);
  if (task->rank != task->call->root) {
    return shk_pipeline_run(task, chunking, chunking.chunks, inward_hop);
  }
  shk_region_copy(task->output, shk_region_at(task->input, task->rank * task->block), task->block);
  return shk_pipeline_run(task, chunking, chunking.chunks * (task->ranks - 1), outward_hop);
}

/* All routes at once, for one part of the block. */
static shk_status_t route_round(const shk_task_t *task, shk_region_t source, shk_extent_t part) {
  const shk_routes_t *routes = &task->call->routes;
  const uint32_t receives = routes->receive_count;
  const uint32_t sends = routes->send_count;
  shk_task_message_t in[SHK_MAX_ROUTES];
  shk_task_message_t out[SHK_MAX_ROUTES];
  for (uint32_t i = 0; i < receives; i++) {
    const shk_region_t target = shk_region_at(task->output, (i * task->block) + part.offset);
    const bool local = routes->from[i] == task->rank;
    shk_region_copy(target, source, local ? part.size : 0);
    in[i] = shk_task_message(routes->from[i], target, local ? 0 : part.size);
    SHK_TRY(shk_task_start_receive(task, &in[i]));
  }
  for (uint32_t i = 0; i < sends; i++) {
    out[i] = shk_task_message(routes->to[i], source, routes->to[i] == task->rank ? 0 : part.size);
    SHK_TRY(shk_task_start_send(task, &out[i]));
  }
  for (uint32_t i = 0; i < receives; i++) {
    SHK_TRY(shk_task_finish_receive(task, &in[i]));
  }
  for (uint32_t i = 0; i < sends; i++) {
    SHK_TRY(shk_task_finish_send(task, &out[i]));
  }
  return SHK_OK;
}

shk_status_t shk_routed_send_recv(const shk_task_t *task) {
  const size_t most = task->call->in_place ? STAGED_BYTES : ROUND_BYTES;
  for (size_t done = 0; done < task->block; done += most) {
    const shk_extent_t part = {.offset = done, .size = SHK_MIN(task->block - done, most)};
    shk_region_t source = shk_region_at(task->input, done);
    if (task->call->in_place) {
      shk_region_copy(task->comm->scratch, source, part.size);
      source = task->comm->scratch;
    }
    SHK_TRY(route_round(task, source, part));
  }
  return SHK_OK;
}
