/* The back end that runs MPI's own collectives, on an endpoint of the MPI transport.
 *
 * MPI shows no progress within a call, so the timeout is for a whole one; nor does it tell which
 * rank a call waited for. */
#ifndef TRANSPORT_MPI_COMMUNICATOR_H
#define TRANSPORT_MPI_COMMUNICATOR_H

#include "transport/collectives/communicator.h"

SHK_BEGIN_DECLS

/* All members call this together. It waits for them under the deadline, but its last step is one
 * that MPI offers only as a blocking call. */
shk_communicator_create_fn shk_mpi_communicator_create;

/* MPI counts in ints, so a buffer past this size goes in several calls. It starts as 1 GiB, which
 * is the most. */
void shk_mpi_communicator_limit(shk_communicator_t *communicator, size_t call_bytes);

SHK_END_DECLS

#endif
