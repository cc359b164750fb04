/* The plug-in's collectives, behind types that do not depend on which MPI it is. */
#ifndef TRANSPORT_MPI_PLUGIN_COLLECTIVES_H
#define TRANSPORT_MPI_PLUGIN_COLLECTIVES_H

#include "transport/collectives/collective.h"
#include "transport/mpi/plugin.h"

SHK_BEGIN_DECLS

typedef struct shk_mpi_group shk_mpi_group_t;

/* One call into MPI: a collective whose row has `in_mpi`. */
typedef struct {
  shk_collective_t collective;
  shk_type_t type;
  shk_op_t op; /* avg only adds */
  int root;
  int count;         /* elements taken from each block */
  size_t stride;     /* bytes from one block to the next; reduce_scatter takes whole blocks only */
  const void *input; /* broadcast has only an output */
  void *output;
  bool in_place; /* as MPI means it, on this rank */
} shk_mpi_call_t;

struct shk_mpi_collectives {
  /* Blocks until all the members, given by their ranks in MPI's world, have called it. */
  shk_status_t (*create_group)(const int *members, int count, shk_mpi_group_t **out,
                               shk_error_t *error);
  /* If a call was `abandoned`, MPI keeps what that call may still use. */
  void (*destroy_group)(shk_mpi_group_t *group, bool abandoned);
  /* The plug-in's poll() reports the call's end as the completion of `fragment`. */
  shk_status_t (*start)(shk_mpi_group_t *group, const shk_mpi_call_t *call,
                        shk_mpi_requests_t *pending, shk_fragment_t *fragment, shk_error_t *error);
};

extern const shk_mpi_collectives_t shk_mpi_collectives;

SHK_END_DECLS

#endif
