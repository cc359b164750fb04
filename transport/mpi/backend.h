/* The MPI back end. It has one rail, since MPI chooses the NICs. */
#ifndef TRANSPORT_MPI_BACKEND_H
#define TRANSPORT_MPI_BACKEND_H

#include "transport/mpi/plugin.h"

extern const shk_backend_t shk_mpi_backend;

/* What the collectives need of an MPI endpoint. */
typedef struct {
  const shk_mpi_collectives_t *collectives;
  shk_mpi_requests_t *pending;
} shk_mpi_ep_view_t;

shk_mpi_ep_view_t shk_mpi_ep_view(const void *state);

/* The rank in MPI's world, of an address that an endpoint has accepted. */
int shk_mpi_address_rank(const shk_address_t *address);

#endif
