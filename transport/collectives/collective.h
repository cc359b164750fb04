/* What each collective is: its names, the shape of its buffers, and what ends up in them. */
#ifndef TRANSPORT_COLLECTIVES_COLLECTIVE_H
#define TRANSPORT_COLLECTIVES_COLLECTIVE_H

#include "core/data/element.h"
#include "transport/collectives/collective_table.h"

SHK_BEGIN_DECLS

#define SHK_COLLECTIVE_ENUMERATOR(id, ...) SHK_##id,
typedef enum { SHK_COLLECTIVES(SHK_COLLECTIVE_ENUMERATOR) } shk_collective_t;

enum { SHK_COLLECTIVE_COUNT = SHK_BARRIER + 1, SHK_MAX_ROUTES = 64 };

#define SHK_NO_RANK UINT32_MAX

/* A buffer is a sequence of blocks, all with the same count of elements. */
typedef enum {
  SHK_BLOCKS_NONE,
  SHK_BLOCKS_ONE,
  SHK_BLOCKS_PER_RANK,
  SHK_BLOCKS_PER_RECEIVE,
} shk_blocks_t;

typedef struct {
  shk_blocks_t blocks;
  bool root_only; /* the other ranks' buffers are not touched */
} shk_coll_shape_t;

typedef struct {
  const char *name;      /* ours, and hccl_demo's where it has the collective */
  const char *hccl_call; /* as hccl_demo prints it, or NULL */
  const char *nccl_name; /* nccl-tests' program without "_perf"; our name if it has none */
  shk_coll_shape_t input;
  shk_coll_shape_t output;
  bool reduces;
  bool in_mpi;  /* transport/mpi has a call for it; if not, our algorithms run over MPI's sends */
  bool in_nccl; /* transport/nccl has; if not, it is refused there */
  /* Bus bandwidth is this times the larger buffer's bytes a second. */
  double (*bus_factor)(uint32_t ranks);
} shk_collective_info_t;

/* One rank's part in a send_recv. Its input goes to each of `to`, and its output has a block for
 * each of `from`. A rank may be named twice, and a rank that sends to itself receives from itself.
 */
typedef struct {
  uint32_t send_count;
  uint32_t receive_count;
  uint32_t to[SHK_MAX_ROUTES];
  uint32_t from[SHK_MAX_ROUTES];
} shk_routes_t;

/* One collective, as one rank sees it. All but the routes are the same on every rank. */
typedef struct {
  shk_collective_t collective;
  shk_type_t type;
  shk_op_t op;
  uint32_t root;
  uint64_t count; /* elements in a block */
  /* The buffers are one. If only one of them has a block for each rank, the other is this rank's
   * block of it. */
  bool in_place;
  shk_routes_t routes;
} shk_call_t;

const shk_collective_info_t *shk_collective_info(shk_collective_t collective);

/* "_perf", or "_perf_mpi" as in NVIDIA's containers. */
bool shk_is_nccl_tests_suffix(const char *text);

/* Takes either tool's spelling, with or without that suffix. False if nothing has that name. */
bool shk_collective_find(const char *name, shk_collective_t *out);

/* Whether the root makes a difference. */
bool shk_collective_is_rooted(shk_collective_t collective);

/* The size of a buffer on the ranks that have one. */
uint32_t shk_call_blocks(const shk_call_t *call, shk_coll_shape_t shape, uint32_t ranks);
size_t shk_call_block_bytes(const shk_call_t *call);

/* The larger of the two buffers, which is the size that nccl-tests reports. */
size_t shk_call_bytes(const shk_call_t *call, uint32_t ranks);

/* Whose input a block of a rank's output is a copy of. SHK_NO_RANK if the collective reduces. */
uint32_t shk_call_sender(const shk_call_t *call, uint32_t rank, uint32_t ranks, uint32_t block);

SHK_END_DECLS

#endif
