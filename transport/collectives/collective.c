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

static const shk_collective_info_t collectives[SHK_COLLECTIVE_COUNT] = {
    [SHK_BROADCAST] = {"broadcast", "hcclBroadcast", "broadcast", ONE_AT_ROOT, ONE, false, whole},
    [SHK_REDUCE] = {"reduce", "hcclReduce", "reduce", ONE, ONE_AT_ROOT, true, whole},
    [SHK_ALL_REDUCE] = {"all_reduce", "hcclAllReduce", "all_reduce", ONE, ONE, true,
                        others_share_twice},
    [SHK_REDUCE_SCATTER] = {"reduce_scatter", "hcclReduceScatter", "reduce_scatter", ALL, ONE, true,
                            others_share},
    [SHK_ALL_GATHER] = {"all_gather", "hcclAllGather", "all_gather", ONE, ALL, false, others_share},
    [SHK_ALL2ALL] = {"all2all", "hcclAlltoAll", "alltoall", ALL, ALL, false, others_share},
    [SHK_GATHER] = {"gather", NULL, "gather", ONE, ALL_AT_ROOT, false, others_share},
    [SHK_SCATTER] = {"scatter", NULL, "scatter", ALL_AT_ROOT, ONE, false, others_share},
    [SHK_SEND_RECV] = {"send_recv", "hcclSendRecv", "sendrecv", ONE, RECEIVED, false, whole},
    [SHK_BARRIER] = {"barrier", NULL, NULL, NONE, NONE, false, whole},
};

const shk_collective_info_t *shk_collective_info(shk_collective_t collective) {
  return &collectives[collective];
}

static bool spells(const char *text, const char *name) {
  if (name == NULL || strncmp(text, name, strlen(name)) != 0) {
    return false;
  }
  const char *rest = text + strlen(name);
  return rest[0] == '\0' || strcmp(rest, "_perf") == 0;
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

uint32_t shk_call_sender(const shk_call_t *call, uint32_t output_block) {
  switch (collectives[call->collective].output.blocks) {
    case SHK_BLOCKS_PER_RANK:
      return output_block;
    case SHK_BLOCKS_PER_RECEIVE:
      return call->routes.from[output_block];
    default:
      return call->root;
  }
}
