#include "transport/transport.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/text.h"
#include "gpu/inventory/probe.h"
#include "transport/backend.h"
#include "transport/fabric/fabric.h"
#include "transport/fabric/shm_files.h"
#include "transport/gpu_rails.h"
#include "transport/mpi/backend.h"
#include "transport/nccl/backend.h"

enum { TRIAL_BYTES = 64 << 10 };

static const shk_backend_t *const backends[] = {&shk_fabric_backend, &shk_mpi_backend,
                                                &shk_nccl_backend};

static const shk_backend_t *find_backend(const char *name) {
  for (size_t i = 0; i < SHK_COUNT_OF(backends); i++) {
    if (strcmp(backends[i]->name, name) == 0) {
      return backends[i];
    }
  }
  return NULL;
}

static shk_status_t open_backend(shk_transport_t *transport, const shk_transport_config_t *config,
                                 shk_error_t *error) {
  shk_transport_info_t *info = &transport->info;
  *info = (shk_transport_info_t){0};
  (void)shk_copy_text(info->backend, sizeof info->backend, transport->backend->name);
  transport->state = NULL;
  SHK_TRY(transport->backend->open(config, info, &transport->state, error));
  if (transport->gpus.count > 0) {
    shk_inventory_t inventory = {0};
    shk_inventory_probe(config->root, &inventory);
    shk_gpu_rails_lay(config, &transport->gpus, &inventory, info, transport->nics);
    shk_inventory_free(&inventory);
  }
  return SHK_OK;
}

/* A provider may offer FI_HMEM though it was built without CUDA, or the kernel lacks GPUDirect.
 * Any other failure is left for the rail's own turn, where it gets a name. */
static bool refuses_gpu_memory(shk_transport_t *transport) {
  shk_endpoint_t *endpoint = NULL;
  shk_buffer_t *buffer = NULL;
  uint32_t rail = 0;
  while (rail < transport->info.rail_count && transport->info.rails[rail].is_busy) {
    rail++;
  }
  const bool refused =
      shk_endpoint_open(transport, rail, &endpoint, NULL) == SHK_OK &&
      shk_buffer_create_on_gpu(endpoint, TRIAL_BYTES, &buffer, NULL) == SHK_ERR_UNAVAILABLE;
  shk_endpoint_close(endpoint);
  return refused;
}

static shk_status_t open_with_gpus(shk_transport_t *transport, const shk_transport_config_t *config,
                                   shk_error_t *error) {
  const shk_status_t listed = shk_device_list(SHK_DEVICE_CUDA, &transport->gpus, error);
  if (listed != SHK_OK) {
    shk_error_prefix(error, "%s needs a GPU",
                     transport->backend == &shk_nccl_backend ? "NCCL" : "--memory device");
    return listed;
  }
  if (transport->backend == &shk_nccl_backend) {
    SHK_TRY(shk_nccl_check_share(config->local_ranks, transport->gpus.count, error));
  }
  transport->gpu_timeout_ns = config->timeout_ns / 2;
  SHK_TRY(open_backend(transport, config, error));
  if (transport->info.memory != SHK_PATH_DIRECT || transport->backend->register_buffer == NULL ||
      !refuses_gpu_memory(transport)) {
    return SHK_OK;
  }
  shk_transport_config_t staged = *config;
  staged.device_memory = false;
  transport->backend->close(transport->state, false);
  return open_backend(transport, &staged, error);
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
  shk_transport_sweep();
  const shk_status_t status = config->device_memory || backend == &shk_nccl_backend
                                  ? open_with_gpus(transport, config, error)
                                  : open_backend(transport, config, error);
  if (status != SHK_OK) {
    shk_device_close(transport->anchor);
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
    shk_device_close(transport->anchor);
    free(transport);
    shk_transport_sweep();
  }
}

void shk_transport_sweep(void) {
  shk_shm_sweep(SHK_SHM_FOLDER);
}
