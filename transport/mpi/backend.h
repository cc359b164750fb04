/* The MPI back end. It has one rail, since MPI chooses the NICs. */
#ifndef TRANSPORT_MPI_BACKEND_H
#define TRANSPORT_MPI_BACKEND_H

#include "transport/backend.h"

extern const shk_backend_t shk_mpi_backend;

#endif
