#include "transport/collectives/collective.h"

#include <string.h>

static double whole(uint32_t ranks) {
  (void)ranks;
  return 1;
}

static double others_share(uint32_t ranks) {
  return (double)(ranks - 1) / ranks;
}

static double others_share_twice(uint32_t ranks) {
  return 2 * others_share(ranks);
}

#define NONE {SHK_BLOCKS_NONE, false}
#define ONE {SHK_BLOCKS_ONE, false}
#define ONE_AT_ROOT {SHK_BLOCKS_ONE, true}
#define ALL {SHK_BLOCKS_PER_RANK, false}
#define ALL_AT_ROOT {SHK_BLOCKS_PER_RANK, true}
#define RECEIVED {SHK_BLOCKS_PER_RECEIVE, false}

#define INFO(id, ours, nccls, sender, small, large, ...) \
  {.name = (ours), .nccl_name = (nccls), __VA_ARGS__},
static const shk_collective_info_t collectives[SHK_COLLECTIVE_COUNT] = {SHK_COLLECTIVES(INFO)};

const shk_collective_info_t *shk_collective_info(shk_collective_t collective) {
  return &collectives[collective];
}

bool shk_is_nccl_tests_suffix(const char *text) {
  return strcmp(text, "_perf") == 0 || strcmp(text, "_perf_mpi") == 0;
}

static bool spells(const char *text, const char *name) {
  if (strncmp(text, name, strlen(name)) != 0) {
    return false;
  }
  const char *rest = text + strlen(name);
  return rest[0] == '\0' || shk_is_nccl_tests_suffix(rest);
}

bool shk_collective_find(const char *name, shk_collective_t *out) {
  for (int i = 0; i < SHK_COLLECTIVE_COUNT; i++) {
    if (spells(name, collectives[i].name) || spells(name, collectives[i].nccl_name)) {
      *out = (shk_collective_t)i;
      return true;
    }
  }
  return false;
}

bool shk_collective_is_rooted(shk_collective_t collective) {
  return collectives[collective].input.root_only || collectives[collective].output.root_only;
}

uint32_t shk_call_blocks(const shk_call_t *call, shk_coll_shape_t shape, uint32_t ranks) {
  switch (shape.blocks) {
    case SHK_BLOCKS_ONE:
      return 1;
    case SHK_BLOCKS_PER_RANK:
      return ranks;
    case SHK_BLOCKS_PER_RECEIVE:
      return call->routes.receive_count;
    default:
      return 0;
  }
}

size_t shk_call_block_bytes(const shk_call_t *call) {
  return call->count * shk_type_size(call->type);
}

size_t shk_call_bytes(const shk_call_t *call, uint32_t ranks) {
  const uint32_t inputs = shk_call_blocks(call, collectives[call->collective].input, ranks);
  const uint32_t outputs = shk_call_blocks(call, collectives[call->collective].output, ranks);
  return SHK_MAX(inputs, outputs) * shk_call_block_bytes(call);
}

#define SENDER_FUNCTION(id, name, nccl_name, sender, ...)                               \
  static uint32_t sender_in_##id(const shk_call_t *call, uint32_t rank, uint32_t ranks, \
                                 uint32_t block) {                                      \
    (void)call;                                                                         \
    (void)rank;                                                                         \
    (void)ranks;                                                                        \
    (void)block;                                                                        \
    return (sender);                                                                    \
  }
SHK_COLLECTIVES(SENDER_FUNCTION)

#define SENDER(id, ...) sender_in_##id,
static __typeof__(shk_call_sender) *const senders[SHK_COLLECTIVE_COUNT] = {SHK_COLLECTIVES(SENDER)};

uint32_t shk_call_sender(const shk_call_t *call, uint32_t rank, uint32_t ranks, uint32_t block) {
  return senders[call->collective](call, rank, ranks, block);
}
