/* What the plug-in's files share. */
#ifndef TRANSPORT_MPI_PLUGIN_INTERNAL_H
#define TRANSPORT_MPI_PLUGIN_INTERNAL_H

#include <mpi.h>

#include "transport/mpi/plugin.h"

/* SHK_OK for MPI_SUCCESS; otherwise `status`, with MPI's words for the code. */
shk_status_t shk_mpi_check(int code, shk_status_t status, const char *action, shk_error_t *error);

#define TRY_MPI(error, call, ...) \
  SHK_TRY(shk_mpi_check(call(__VA_ARGS__), SHK_ERR_SYSTEM, #call, (error)))

void shk_mpi_requests_add_collective(shk_mpi_requests_t *pending, shk_fragment_t *fragment,
                                     MPI_Request request);

#endif
