/* The collectives. A row gives an enumerator, a NAME for `coll` and its help, what the verifier
 * expects, and the declarations of the algorithms.
 *
 *   ROW(id, name, nccl_name, sender,
 *       small, large,
 *       the other fields of shk_collective_info_t)
 *
 * `sender` is whose input a block of the output is a copy of, in terms of the parameters of
 * shk_call_sender(). `small` and `large` are our algorithms for messages of that size; see
 * algorithms.h. collective.c has the words for shapes and bus factors. */
#ifndef TRANSPORT_COLLECTIVES_COLLECTIVE_TABLE_H
#define TRANSPORT_COLLECTIVES_COLLECTIVE_TABLE_H

/* clang-format off */
#define SHK_OTHER_COLLECTIVES(ROW)                                                          \
  ROW(REDUCE, "reduce", "reduce", SHK_NO_RANK,                                              \
      shk_tree_reduce, shk_chain_reduce,                                                    \
      .input = ONE, .output = ONE_AT_ROOT, .reduces = true, .bus_factor = whole,            \
      .hccl_call = "hcclReduce", .in_mpi = true, .in_nccl = true)                           \
  ROW(ALL_REDUCE, "all_reduce", "all_reduce", SHK_NO_RANK,                                  \
      shk_doubling_all_reduce, shk_ring_all_reduce,                                         \
      .input = ONE, .output = ONE, .reduces = true, .bus_factor = others_share_twice,       \
      .hccl_call = "hcclAllReduce", .in_mpi = true, .in_nccl = true)                        \
  ROW(REDUCE_SCATTER, "reduce_scatter", "reduce_scatter", SHK_NO_RANK,                      \
      shk_doubling_reduce_scatter, shk_ring_reduce_scatter,                                 \
      .input = ALL, .output = ONE, .reduces = true, .bus_factor = others_share,             \
      .hccl_call = "hcclReduceScatter", .in_mpi = true, .in_nccl = true)                    \
  ROW(ALL_GATHER, "all_gather", "all_gather", block,                                        \
      shk_doubling_all_gather, shk_ring_all_gather,                                         \
      .input = ONE, .output = ALL, .bus_factor = others_share,                              \
      .hccl_call = "hcclAllGather", .in_mpi = true, .in_nccl = true)                        \
  ROW(ALL2ALL, "all2all", "alltoall", block,                                                \
      shk_doubling_all2all, shk_pairwise_all2all,                                           \
      .input = ALL, .output = ALL, .bus_factor = others_share,                              \
      .hccl_call = "hcclAlltoAll", .in_mpi = true, .in_nccl = true)                         \
  ROW(GATHER, "gather", "gather", block,                                                    \
      shk_tree_gather, shk_direct_gather,                                                   \
      .input = ONE, .output = ALL_AT_ROOT, .bus_factor = others_share,                      \
      .in_mpi = true, .in_nccl = true)                                                      \
  ROW(SCATTER, "scatter", "scatter", call->root,                                            \
      shk_tree_scatter, shk_direct_scatter,                                                 \
      .input = ALL_AT_ROOT, .output = ONE, .bus_factor = others_share,                      \
      .in_mpi = true, .in_nccl = true)                                                      \
  ROW(SEND_RECV, "send_recv", "sendrecv", call->routes.from[block],                         \
      shk_routed_send_recv, shk_routed_send_recv,                                           \
      .input = ONE, .output = RECEIVED, .bus_factor = whole,                                \
      .hccl_call = "hcclSendRecv", .in_nccl = true)

/* First the default, and last the one that has no data and cannot be asked for. */
#define SHK_COLLECTIVES(ROW)                                                                \
  ROW(BROADCAST, "broadcast", "broadcast", call->root,                                      \
      shk_tree_broadcast, shk_chain_broadcast,                                              \
      .input = ONE_AT_ROOT, .output = ONE, .bus_factor = whole,                             \
      .hccl_call = "hcclBroadcast", .in_mpi = true, .in_nccl = true)                        \
  SHK_OTHER_COLLECTIVES(ROW)                                                                \
  ROW(BARRIER, "barrier", "barrier", SHK_NO_RANK,                                           \
      shk_doubling_barrier, shk_doubling_barrier,                                           \
      .input = NONE, .output = NONE, .bus_factor = whole,                                   \
      .in_mpi = true, .in_nccl = true)
/* clang-format on */

#endif
