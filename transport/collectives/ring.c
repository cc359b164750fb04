/* Each rank receives from the one before it and sends to the one after. */
#include "transport/collectives/algorithms.h"
#include "transport/collectives/pipeline.h"

static shk_extent_t piece_of_block(const shk_job_t *job, shk_cut_t cut, uint64_t piece) {
  return shk_extent_part(job, (shk_extent_t){.size = job->block}, cut.pieces, piece);
}

static shk_hop_t hop_to_next(const shk_job_t *job) {
  return (shk_hop_t){.in.rank = shk_job_before(job, 1), .out.rank = shk_job_after(job, 1)};
}

static shk_hop_t broadcast_hop(const shk_job_t *job, shk_cut_t cut, uint64_t index) {
  const shk_extent_t piece = piece_of_block(job, cut, index);
  shk_hop_t hop = hop_to_next(job);
  if (job->rank == job->call->root) {
    hop.out.region = shk_region_at(job->input, piece.offset);
  } else {
    hop.in.region = shk_region_at(job->output, piece.offset);
    hop.in.size = piece.size;
  }
  hop.out.size = hop.out.rank == job->call->root ? 0 : piece.size;
  return hop;
}

shk_status_t shk_chain_broadcast(const shk_job_t *job) {
  const shk_cut_t cut = shk_cut_block(job, job->block);
  SHK_TRY(shk_pipeline_run(job, cut, cut.pieces, broadcast_hop));
  if (job->rank == job->call->root) {
    shk_region_copy(job->output, job->input, job->block);
  }
  return SHK_OK;
}

static shk_hop_t reduce_hop(const shk_job_t *job, shk_cut_t cut, uint64_t index) {
  const shk_extent_t piece = piece_of_block(job, cut, index);
  shk_hop_t hop = hop_to_next(job);
  if (hop.in.rank == job->call->root) {
    hop.out.region = shk_region_at(job->input, piece.offset);
  } else {
    hop.in.size = piece.size;
    hop.operand = job->input.data + piece.offset;
  }
  if (job->rank == job->call->root) {
    hop.in.region = shk_region_at(job->output, piece.offset);
    hop.concludes = true;
  } else {
    hop.out.size = piece.size;
  }
  return hop;
}

shk_status_t shk_chain_reduce(const shk_job_t *job) {
  const shk_cut_t cut = shk_cut_block(job, job->block);
  return shk_pipeline_run(job, cut, cut.pieces, reduce_hop);
}

/* The buffer has a share for each rank. A piece of each share goes round the ring to be reduced,
 * to be spread, or first one and then the other; then the next piece does, so that what is passed
 * on is still in the cache. */

static bool reduces(const shk_job_t *job) {
  return job->call->collective != SHK_ALL_GATHER;
}

static bool spreads(const shk_job_t *job) {
  return job->call->collective != SHK_REDUCE_SCATTER;
}

static uint64_t steps_of_a_piece(const shk_job_t *job) {
  return (uint64_t)(job->ranks - 1) * (reduces(job) && spreads(job) ? 2 : 1);
}

/* Reduction starts one rank further back, so that it ends at the share's owner. */
static shk_extent_t share_at_step(const shk_job_t *job, uint64_t step) {
  const shk_extent_t whole = {.size = shk_call_bytes(job->call, job->ranks)};
  return shk_extent_part(job, whole, job->ranks,
                         shk_job_before(job, step + (reduces(job) ? 1 : 0)));
}

static void describe_arrival(const shk_job_t *job, shk_cut_t cut, uint64_t step, uint64_t number,
                             shk_hop_t *hop) {
  const shk_extent_t share = share_at_step(job, step);
  const shk_extent_t piece = shk_extent_part(job, share, cut.pieces, number);
  const uint64_t reducing_steps = reduces(job) ? job->ranks - 1 : 0;
  hop->in.size = piece.size;
  hop->operand = step <= reducing_steps ? job->input.data + piece.offset : NULL;
  hop->concludes = step == reducing_steps;
  if (step >= reducing_steps) {
    hop->in.region = shk_region_at(job->output, piece.offset - (spreads(job) ? 0 : share.offset));
  }
}

/* The hop in which a piece ends its journey sets the lane's next piece off, so no link idles. */
static shk_hop_t ring_hop(const shk_job_t *job, shk_cut_t cut, uint64_t index) {
  const uint64_t steps = steps_of_a_piece(job);
  const uint64_t round = index / cut.lanes;
  const uint64_t step = round % steps;
  const uint64_t number = (round / steps * cut.lanes) + (index % cut.lanes);
  shk_hop_t hop = hop_to_next(job);
  if (step != 0) {
    describe_arrival(job, cut, step, number, &hop);
    hop.out.size = hop.in.size;
    return hop;
  }
  if (round != 0) {
    describe_arrival(job, cut, steps, number - cut.lanes, &hop);
  }
  if (number < cut.pieces) {
    const shk_extent_t piece = shk_extent_part(job, share_at_step(job, 0), cut.pieces, number);
    hop.out.region = shk_region_at(reduces(job) ? job->input : job->output, piece.offset);
    hop.out.size = piece.size;
  }
  return hop;
}

static shk_status_t go_round(const shk_job_t *job) {
  const shk_extent_t whole = {.size = shk_call_bytes(job->call, job->ranks)};
  const shk_cut_t cut = shk_cut_block(job, shk_extent_part(job, whole, job->ranks, 0).size);
  return shk_pipeline_run(job, cut, (cut.pieces * steps_of_a_piece(job)) + cut.lanes, ring_hop);
}

shk_status_t shk_ring_all_reduce(const shk_job_t *job) {
  return go_round(job);
}

shk_status_t shk_ring_reduce_scatter(const shk_job_t *job) {
  return go_round(job);
}

shk_status_t shk_ring_all_gather(const shk_job_t *job) {
  shk_region_copy(shk_region_at(job->output, job->rank * job->block), job->input, job->block);
  return go_round(job);
}
