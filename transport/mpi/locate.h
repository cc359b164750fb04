/* Finding the MPI library that belongs to the launcher that started this process. Any other would
 * start a world of one, or crash. */
#ifndef TRANSPORT_MPI_LOCATE_H
#define TRANSPORT_MPI_LOCATE_H

#include "core/base/environment.h"
#include "core/base/library.h"

SHK_BEGIN_DECLS

typedef struct {
  const char *plugin; /* the bundled one for its ABI */
  char file[SHK_LIBRARY_PATH_SIZE];
} shk_mpi_place_t;

/* Returns true to end the search. */
typedef bool shk_mpi_try_fn(void *context, const shk_mpi_place_t *place);

/* The program of the nearest ancestor that is an MPI launcher or its daemon, or "". */
void shk_mpi_find_launcher(char path[SHK_LIBRARY_PATH_SIZE]);

/* Offers libraries of the ABI that the launcher's variables show, until one is taken: those in
 * LD_LIBRARY_PATH, beside `launcher`, under OPAL_PREFIX or I_MPI_ROOT, by bare soname, and beside
 * the mpirun on the PATH. The system's copy comes late, since it is seldom the one in use. */
bool shk_mpi_locate(shk_env_t env, const char *launcher, shk_mpi_try_fn *attempt, void *context);

/* Splits what MPI says about itself into "Open MPI" and "5.0.11". */
void shk_mpi_identify(const char *description, char *name, size_t name_size, char *version,
                      size_t version_size);

SHK_END_DECLS

#endif
