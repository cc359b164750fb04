#include "transport/transport.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "transport/backend.h"
#include "transport/fabric/fabric.h"
#include "transport/fabric/shm_files.h"
#include "transport/mpi/backend.h"

static const shk_backend_t *const backends[] = {&shk_fabric_backend, &shk_mpi_backend};

static const shk_backend_t *find_backend(const char *name) {
  for (size_t i = 0; i < SHK_COUNT_OF(backends); i++) {
    if (strcmp(backends[i]->name, name) == 0) {
      return backends[i];
    }
  }
  return NULL;
}

shk_status_t shk_transport_open(const shk_transport_config_t *config, shk_transport_t **out,
                                shk_error_t *error) {
  *out = NULL;
  const shk_backend_t *backend = find_backend(config->backend);
  if (backend == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "--transport: '%s' cannot carry messages between pairs",
                    config->backend);
  }
  shk_transport_t *transport = calloc(1, sizeof *transport);
  if (transport == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  transport->backend = backend;
  (void)shk_copy_text(transport->info.backend, sizeof transport->info.backend, backend->name);
  shk_transport_sweep();
  const shk_status_t status = backend->open(config, &transport->info, &transport->state, error);
  if (status != SHK_OK) {
    free(transport);
    return status;
  }
  *out = transport;
  return SHK_OK;
}

const shk_transport_info_t *shk_transport_info(const shk_transport_t *transport) {
  return &transport->info;
}

void shk_transport_close(shk_transport_t *transport, bool together) {
  if (transport != NULL) {
    transport->backend->close(transport->state, together);
    free(transport);
    shk_transport_sweep();
  }
}

void shk_transport_sweep(void) {
  shk_shm_sweep(SHK_SHM_FOLDER);
}
