/* The algorithms. All but shk_routed_send_recv() need at least two ranks. */
#ifndef TRANSPORT_COLLECTIVES_ALGORITHMS_H
#define TRANSPORT_COLLECTIVES_ALGORITHMS_H

#include "transport/collectives/team.h"

SHK_BEGIN_DECLS

typedef shk_status_t shk_algorithm_fn(const shk_job_t *job);

/* ring.c, for large messages: every link carries each byte as seldom as can be. */
shk_algorithm_fn shk_chain_broadcast, shk_chain_reduce;
shk_algorithm_fn shk_ring_all_reduce, shk_ring_reduce_scatter, shk_ring_all_gather;

/* pairwise.c: each block goes straight to the rank that it is for. */
shk_algorithm_fn shk_pairwise_all2all, shk_direct_gather, shk_direct_scatter, shk_routed_send_recv;

/* These take a logarithmic number of steps, and buffers of at most this size. */
enum { SHK_SMALL_BYTES = SHK_COMMUNICATOR_BYTES / 16 };

/* tree.c */
shk_algorithm_fn shk_tree_broadcast, shk_tree_reduce, shk_tree_gather, shk_tree_scatter;

/* doubling.c */
shk_algorithm_fn shk_doubling_all_reduce, shk_doubling_reduce_scatter, shk_doubling_all_gather;
shk_algorithm_fn shk_doubling_all2all, shk_doubling_barrier;

SHK_END_DECLS

#endif
