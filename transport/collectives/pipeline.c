#include "transport/collectives/pipeline.h"

enum { MAX_DEPTH = 8, MOST_SLOTS = 2 * MAX_DEPTH, MIN_BYTES_PER_CHUNK = 64 << 10 };

/* A megabyte in flight keeps a link busy. More, or longer chunks, only delay the ranks downstream
 * and TCP's acknowledgements. With two ranks none is downstream, so longer chunks save on system
 * calls. */
static const shk_chunking_t for_many = {.depth = MAX_DEPTH, .longest = 128 << 10};
static const shk_chunking_t for_two = {.depth = 4, .longest = SHK_COMMUNICATOR_BYTES / 8};

typedef struct {
  shk_hop_t hop;
  shk_task_message_t arrival;
} slot_t;

static uint64_t parts_needed(size_t bytes, size_t part) {
  return bytes == 0 ? 1 : ((bytes - 1) / part) + 1;
}

shk_chunking_t shk_chunk_block(const shk_task_t *task, size_t bytes) {
  shk_chunking_t chunking = task->ranks == 2 ? for_two : for_many;
  chunking.depth = (uint32_t)SHK_MIN(parts_needed(bytes, MIN_BYTES_PER_CHUNK), chunking.depth);
  chunking.chunks = parts_needed(bytes, chunking.depth * chunking.longest) * chunking.depth;
  return chunking;
}

shk_extent_t shk_extent_part(const shk_task_t *task, shk_extent_t whole, uint64_t parts,
                             uint64_t index) {
  const size_t element = shk_type_size(task->call->type);
  const size_t each = whole.size / element / parts;
  const size_t longer = whole.size / element % parts;
  const size_t first = (index * each) + SHK_MIN(index, longer);
  return (shk_extent_t){.offset = whole.offset + (first * element),
                        .size = (each + (index < longer ? 1 : 0)) * element};
}

static shk_status_t begin_hop(const shk_task_t *task, slot_t *slot, shk_region_t scratch) {
  shk_hop_t *hop = &slot->hop;
  if (hop->in.region.data == NULL) {
    hop->in.region = scratch;
  }
  if (hop->out.region.data == NULL) {
    hop->out.region = hop->in.region;
  }
  if (hop->copies_out) {
    shk_region_copy(scratch, hop->out.region, hop->out.size);
    hop->out.region = scratch;
  }
  slot->arrival = hop->in;
  if (hop->operand == hop->in.region.data) {
    slot->arrival.region = scratch;
  }
  return shk_task_start_receive(task, &slot->arrival);
}

static shk_status_t take_hop(const shk_task_t *task, slot_t *slot) {
  shk_hop_t *hop = &slot->hop;
  SHK_TRY(shk_task_finish_receive(task, &slot->arrival));
  if (hop->operand != NULL) {
    shk_task_combine(task, hop->in.region.data, slot->arrival.region.data, hop->operand,
                     hop->in.size);
  }
  if (hop->is_last) {
    shk_task_finalize(task, hop->in.region.data, hop->in.size);
  }
  return shk_task_start_send(task, &hop->out);
}

shk_status_t shk_pipeline_run(const shk_task_t *task, shk_chunking_t chunking, uint64_t hops,
                              shk_hop_fn *describe) {
  slot_t slots[MOST_SLOTS] = {0};
  const uint64_t slot_count = 2 * (uint64_t)chunking.depth;
  for (uint64_t next = 0; next < hops + slot_count; next++) {
    slot_t *slot = &slots[next % slot_count];
    SHK_TRY(shk_task_finish_send(task, &slot->hop.out));
    if (next < hops) {
      slot->hop = describe(task, chunking, next);
      SHK_TRY(begin_hop(
          task, slot, shk_region_at(task->comm->scratch, (next % slot_count) * chunking.longest)));
    }
    if (next >= chunking.depth && next - chunking.depth < hops) {
      SHK_TRY(take_hop(task, &slots[(next - chunking.depth) % slot_count]));
    }
  }
  return SHK_OK;
}
