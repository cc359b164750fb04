/* Loads the launcher's MPI library and our plug-in for its ABI. */
#ifndef TRANSPORT_MPI_LOADER_H
#define TRANSPORT_MPI_LOADER_H

#include "core/base/library.h"
#include "transport/mpi/plugin.h"

typedef struct {
  shk_library_t file;
  const shk_mpi_plugin_t *plugin;
  const shk_mpi_collectives_t *collectives;
} shk_libmpi_t;

/* SHK_ERR_UNAVAILABLE if either is missing. */
shk_status_t shk_libmpi_load(shk_libmpi_t *out, shk_error_t *error);

#endif
