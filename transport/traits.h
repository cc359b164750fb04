/* What each transport can do and needs. Code above the back ends asks here, and compares no names.
 */
#ifndef TRANSPORT_TRAITS_H
#define TRANSPORT_TRAITS_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

typedef enum {
  SHK_TRANSPORT_VERBS,
  SHK_TRANSPORT_FABRIC,
  SHK_TRANSPORT_MPI,
  SHK_TRANSPORT_NCCL,
  SHK_TRANSPORT_AUTO, /* each node takes verbs or libfabric, by its hardware */
  SHK_TRANSPORT_UNKNOWN,
} shk_transport_kind_t;

typedef struct {
  const char *name;    /* for --transport, and in saved results */
  const char *library; /* for messages; NULL where the provider's name says it */
  shk_transport_kind_t kind;
  bool needs_mpi_launch;   /* and so ends for all ranks when one is lost */
  bool chooses_own_nics;   /* so a rail cannot be named to it */
  bool needs_gpu;          /* one for each rank; it sends from there, collectives too */
  bool has_own_threads;    /* which move the data, and would suffer from a pinned rank */
  bool is_slow_to_connect; /* the first transfer with a peer may take seconds */
} shk_transport_traits_t;

const shk_transport_traits_t *shk_transport_traits(shk_transport_kind_t kind);

/* Never NULL. */
const shk_transport_traits_t *shk_transport_find(const char *name);

SHK_END_DECLS

#endif
