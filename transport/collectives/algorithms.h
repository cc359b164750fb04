/* The algorithms that collective_table.h names. All but send_recv's are given at least two ranks,
 * and all must work in place too.
 *
 *   ring.c              for large messages: every link carries each byte as seldom as can be
 *   pairwise.c          each block goes straight to the rank that it is for
 *   tree.c, doubling.c  for small messages: a logarithmic number of steps */
#ifndef TRANSPORT_COLLECTIVES_ALGORITHMS_H
#define TRANSPORT_COLLECTIVES_ALGORITHMS_H

#include "transport/collectives/task.h"

SHK_BEGIN_DECLS

typedef shk_status_t shk_algorithm_fn(const shk_task_t *task);

/* An algorithm for small messages gets buffers of at most this size. */
enum { SHK_SMALL_BYTES = SHK_COMMUNICATOR_BYTES / 16 };

#define SHK_ALGORITHM_DECLARATIONS(id, name, nccl_name, sender, small, large, ...) \
  shk_algorithm_fn small, large;
SHK_COLLECTIVES(SHK_ALGORITHM_DECLARATIONS)

SHK_END_DECLS

#endif
