#include "transport/collectives/pipeline.h"

enum { MOST_LANES = 8, MOST_SLOTS = 2 * MOST_LANES, BYTES_WORTH_A_LANE = 64 << 10 };

/* A megabyte in flight keeps a link busy. More, or longer pieces, only hold up the ranks further on
 * and crowd out TCP's replies. Two ranks have nobody further on, so they save on system calls. */
static const shk_cut_t for_many = {.lanes = MOST_LANES, .longest = 128 << 10};
static const shk_cut_t for_two = {.lanes = 4, .longest = SHK_COMMUNICATOR_BYTES / 8};

typedef struct {
  shk_hop_t hop;
  shk_message_t arrival;
} slot_t;

static uint64_t parts_needed(size_t bytes, size_t part) {
  return bytes == 0 ? 1 : ((bytes - 1) / part) + 1;
}

shk_cut_t shk_cut_block(const shk_job_t *job, size_t bytes) {
  shk_cut_t cut = job->ranks == 2 ? for_two : for_many;
  cut.lanes = (uint32_t)SHK_MIN(parts_needed(bytes, BYTES_WORTH_A_LANE), cut.lanes);
  cut.pieces = parts_needed(bytes, cut.lanes * cut.longest) * cut.lanes;
  return cut;
}

shk_extent_t shk_extent_part(const shk_job_t *job, shk_extent_t whole, uint64_t parts,
                             uint64_t index) {
  const size_t element = shk_type_size(job->call->type);
  const size_t each = whole.size / element / parts;
  const size_t longer = whole.size / element % parts;
  const size_t first = (index * each) + SHK_MIN(index, longer);
  return (shk_extent_t){.offset = whole.offset + (first * element),
                        .size = (each + (index < longer ? 1 : 0)) * element};
}

static shk_status_t begin_hop(const shk_job_t *job, slot_t *slot, shk_region_t scratch) {
  shk_hop_t *hop = &slot->hop;
  if (hop->in.region.data == NULL) {
    hop->in.region = scratch;
  }
  if (hop->out.region.data == NULL) {
    hop->out.region = hop->in.region;
  }
  if (hop->sets_aside) {
    shk_region_copy(scratch, hop->out.region, hop->out.size);
    hop->out.region = scratch;
  }
  slot->arrival = hop->in;
  if (hop->operand == hop->in.region.data) {
    slot->arrival.region = scratch;
  }
  return shk_job_start_receive(job, &slot->arrival);
}

static shk_status_t take_hop(const shk_job_t *job, slot_t *slot) {
  shk_hop_t *hop = &slot->hop;
  SHK_TRY(shk_job_finish_receive(job, &slot->arrival));
  if (hop->operand != NULL) {
    shk_job_combine(job, hop->in.region.data, slot->arrival.region.data, hop->operand,
                    hop->in.size);
  }
  if (hop->concludes) {
    shk_job_conclude(job, hop->in.region.data, hop->in.size);
  }
  return shk_job_start_send(job, &hop->out);
}

shk_status_t shk_pipeline_run(const shk_job_t *job, shk_cut_t cut, uint64_t hops,
                              shk_hop_fn *describe) {
  slot_t slots[MOST_SLOTS] = {0};
  const uint64_t slot_count = 2 * (uint64_t)cut.lanes;
  for (uint64_t next = 0; next < hops + slot_count; next++) {
    slot_t *slot = &slots[next % slot_count];
    SHK_TRY(shk_job_finish_send(job, &slot->hop.out));
    if (next < hops) {
      slot->hop = describe(job, cut, next);
      SHK_TRY(begin_hop(job, slot,
                        shk_region_at(job->team->scratch, (next % slot_count) * cut.longest)));
    }
    if (next >= cut.lanes && next - cut.lanes < hops) {
      SHK_TRY(take_hop(job, &slots[(next - cut.lanes) % slot_count]));
    }
  }
  return SHK_OK;
}
