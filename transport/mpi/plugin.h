/* MPI behind types that do not depend on which MPI it is. plugin.c is built once for each ABI, and
 * is loaded after the library, whose symbols it takes. */
#ifndef TRANSPORT_MPI_PLUGIN_H
#define TRANSPORT_MPI_PLUGIN_H

#include "transport/backend.h"

SHK_BEGIN_DECLS

typedef struct {
  int rank;
  int size;
  int highest_tag;
  char library[256]; /* the start of what MPI says about itself */
} shk_mpi_world_t;

/* The messages that one endpoint has in flight. */
typedef struct shk_mpi_requests shk_mpi_requests_t;

typedef struct shk_mpi_collectives shk_mpi_collectives_t;

/* All calls come from one thread. */
typedef struct {
  /* From here on, MPI's errors are returned and do not end the process. */
  shk_status_t (*start)(shk_mpi_world_t *out, shk_error_t *error);
  void (*finish)(void);

  shk_status_t (*create_requests)(shk_mpi_requests_t **out, shk_error_t *error);
  /* Abandons the remaining requests, and calls `on_left` with each one's MPI tag. False if MPI may
   * still use a buffer. */
  bool (*destroy_requests)(shk_mpi_requests_t *pending, void (*on_left)(void *context, int tag),
                           void *context);
  shk_status_t (*post)(shk_mpi_requests_t *pending, shk_fragment_t *fragment, int rank, int tag,
                       shk_post_t *out, shk_error_t *error);
  shk_status_t (*poll)(shk_mpi_requests_t *pending, shk_completions_t *out, shk_error_t *error);
} shk_mpi_plugin_t;

extern const shk_mpi_plugin_t shk_mpi_plugin;

SHK_END_DECLS

#endif
