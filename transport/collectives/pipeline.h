/* Runs a sequence of hops with several transfers in flight each way, so that the link stays busy
 * while this rank reduces. */
#ifndef TRANSPORT_COLLECTIVES_PIPELINE_H
#define TRANSPORT_COLLECTIVES_PIPELINE_H

#include "transport/collectives/task.h"

SHK_BEGIN_DECLS

/* Receive something, perhaps reduce it, then send something. Either message may be empty. */
typedef struct {
  shk_task_message_t in;  /* where the result goes; with no region, it is only passed on */
  const uint8_t *operand; /* to combine with what arrives, or NULL */
  bool is_last;           /* the operand is the last, so the result is finalised */
  shk_task_message_t out; /* with no region, it is the result of `in` */
  bool copies_out;        /* what goes out is copied when the hop's receive starts */
} shk_hop_t;

/* How a block is split into chunks. */
typedef struct {
  uint32_t depth;  /* transfers in flight each way */
  uint64_t chunks; /* a multiple of the depth */
  size_t longest;  /* chunk, in bytes */
} shk_chunking_t;

typedef struct {
  size_t offset;
  size_t size;
} shk_extent_t;

/* Splits a block into chunks that fit the scratch memory. */
shk_chunking_t shk_chunk_block(const shk_task_t *task, size_t bytes);

/* Part `index` of `parts` nearly equal ones, in whole elements. */
shk_extent_t shk_extent_part(const shk_task_t *task, shk_extent_t whole, uint64_t parts,
                             uint64_t index);

typedef shk_hop_t shk_hop_fn(const shk_task_t *task, shk_chunking_t chunking, uint64_t index);

/* A hop's receive starts `depth` hops early, and its send ends within `depth` hops. So what a rank
 * sends in hop i must be received in a hop from i to i + depth. Ranks that send and receive within
 * the same hop must not form a cycle. */
shk_status_t shk_pipeline_run(const shk_task_t *task, shk_chunking_t chunking, uint64_t hops,
                              shk_hop_fn *describe);

SHK_END_DECLS

#endif
