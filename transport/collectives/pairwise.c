#include "core/diagnosis/schedule.h"
#include "transport/collectives/algorithms.h"
#include "transport/collectives/pipeline.h"

/* Large enough to hide the pause after it; small enough that a slow link still shows progress. */
enum { ROUND_BYTES = 16 << 20 };

/* In place, what is sent is first copied out of the way, this much at a time. */
enum { STAGED_BYTES = SHK_COMMUNICATOR_BYTES / 2 };

/* A piece of one of the buffer's blocks, going to or coming from a rank. */
static shk_message_t piece_for(const shk_job_t *job, uint32_t rank, shk_region_t buffer,
                               uint32_t block, shk_cut_t cut, uint64_t number) {
  const shk_extent_t whole = {.offset = block * job->block, .size = job->block};
  const shk_extent_t piece = shk_extent_part(job, whole, cut.pieces, number);
  return shk_message(rank, shk_region_at(buffer, piece.offset), piece.size);
}

/* A piece for each partner in turn, so that no link waits for a pair that is behind. */
static shk_message_t trade(const shk_job_t *job, shk_region_t buffer, shk_cut_t cut,
                           uint64_t index) {
  const uint32_t rounds = shk_round_robin_rounds(job->ranks);
  const uint32_t partner =
      shk_round_robin_partner(job->ranks, (uint32_t)(index % rounds), job->rank);
  const uint64_t piece = index / rounds;
  return partner == job->rank || piece >= cut.pieces
             ? (shk_message_t){0}
             : piece_for(job, partner, buffer, partner, cut, piece);
}

/* In place, a piece is set aside well before the receive of its replacement starts. */
static shk_hop_t all2all_hop(const shk_job_t *job, shk_cut_t cut, uint64_t index) {
  shk_hop_t hop = {.out = trade(job, job->input, cut, index), .sets_aside = job->call->in_place};
  if (index >= cut.lanes) {
    hop.in = trade(job, job->output, cut, index - cut.lanes);
  }
  return hop;
}

shk_status_t shk_pairwise_all2all(const shk_job_t *job) {
  const size_t own = job->rank * job->block;
  shk_region_copy(shk_region_at(job->output, own), shk_region_at(job->input, own), job->block);
  const shk_cut_t cut = shk_cut_block(job, job->block);
  const uint64_t trades = cut.pieces * shk_round_robin_rounds(job->ranks);
  return shk_pipeline_run(job, cut, trades + cut.lanes, all2all_hop);
}

/* The root serves the others a piece at a time, so that none waits long with no sign of life. */
static shk_message_t star_message(const shk_job_t *job, shk_region_t buffer, shk_cut_t cut,
                                  uint64_t index) {
  if (job->rank != job->call->root) {
    return piece_for(job, job->call->root, buffer, 0, cut, index);
  }
  const uint32_t other = shk_job_after(job, (index % (job->ranks - 1)) + 1);
  return piece_for(job, other, buffer, other, cut, index / (job->ranks - 1));
}

static shk_hop_t inward_hop(const shk_job_t *job, shk_cut_t cut, uint64_t index) {
  return (shk_hop_t){.in = star_message(job, job->output, cut, index)};
}

static shk_hop_t outward_hop(const shk_job_t *job, shk_cut_t cut, uint64_t index) {
  return (shk_hop_t){.out = star_message(job, job->input, cut, index)};
}

shk_status_t shk_direct_gather(const shk_job_t *job) {
  const shk_cut_t cut = shk_cut_block(job, job->block);
  if (job->rank != job->call->root) {
    return shk_pipeline_run(job, cut, cut.pieces, outward_hop);
  }
  shk_region_copy(shk_region_at(job->output, job->rank * job->block), job->input, job->block);
  return shk_pipeline_run(job, cut, cut.pieces * (job->ranks - 1), inward_hop);
}

shk_status_t shk_direct_scatter(const shk_job_t *job) {
  const shk_cut_t cut = shk_cut_block(job, job->block);
  if (job->rank != job->call->root) {
    return shk_pipeline_run(job, cut, cut.pieces, inward_hop);
  }
  shk_region_copy(job->output, shk_region_at(job->input, job->rank * job->block), job->block);
  return shk_pipeline_run(job, cut, cut.pieces * (job->ranks - 1), outward_hop);
}

/* All routes at once, for one stretch of the block. */
static shk_status_t route_round(const shk_job_t *job, shk_region_t source, shk_extent_t stretch) {
  const shk_routes_t *routes = &job->call->routes;
  const uint32_t receives = routes->receive_count;
  const uint32_t sends = routes->send_count;
  shk_message_t in[SHK_MAX_ROUTES];
  shk_message_t out[SHK_MAX_ROUTES];
  for (uint32_t i = 0; i < receives; i++) {
    const shk_region_t target = shk_region_at(job->output, (i * job->block) + stretch.offset);
    const bool local = routes->from[i] == job->rank;
    shk_region_copy(target, source, local ? stretch.size : 0);
    in[i] = shk_message(routes->from[i], target, local ? 0 : stretch.size);
    SHK_TRY(shk_job_start_receive(job, &in[i]));
  }
  for (uint32_t i = 0; i < sends; i++) {
    out[i] = shk_message(routes->to[i], source, routes->to[i] == job->rank ? 0 : stretch.size);
    SHK_TRY(shk_job_start_send(job, &out[i]));
  }
  for (uint32_t i = 0; i < receives; i++) {
    SHK_TRY(shk_job_finish_receive(job, &in[i]));
  }
  for (uint32_t i = 0; i < sends; i++) {
    SHK_TRY(shk_job_finish_send(job, &out[i]));
  }
  return SHK_OK;
}

shk_status_t shk_routed_send_recv(const shk_job_t *job) {
  const size_t most = job->call->in_place ? STAGED_BYTES : ROUND_BYTES;
  for (size_t done = 0; done < job->block; done += most) {
    const shk_extent_t stretch = {.offset = done, .size = SHK_MIN(job->block - done, most)};
    shk_region_t source = shk_region_at(job->input, done);
    if (job->call->in_place) {
      shk_region_copy(job->team->scratch, source, stretch.size);
      source = job->team->scratch;
    }
    SHK_TRY(route_round(job, source, stretch));
  }
  return SHK_OK;
}
