#include "cli/rank/worker.h"

#include <string.h>
#include <sys/stat.h>

#include "core/base/environment.h"
#include "core/base/text.h"
#include "core/config/quote.h"

#define SYSROOT "SHAKEDOWN_SYSROOT"

shk_status_t shk_worker_find_root(const char *node, char root[SHK_ROOT_SIZE], shk_error_t *error) {
  const char *rest = shk_env_get(shk_env_process(), SYSROOT);
  if (rest == NULL) {
    return SHK_OK;
  }
  for (const char *mark = strstr(rest, "%h"); mark != NULL; mark = strstr(rest, "%h")) {
    shk_format_append(root, SHK_ROOT_SIZE, "%.*s%s", (int)(mark - rest), rest, node);
    rest = mark + strlen("%h");
  }
  shk_format_append(root, SHK_ROOT_SIZE, "%s", rest);
  if (strlen(root) == SHK_ROOT_SIZE - 1) {
    return SHK_FAIL(error, SHK_ERR_INVALID, SYSROOT ": longer than %d bytes", SHK_ROOT_SIZE - 2);
  }
  struct stat about;
  if (stat(root, &about) != 0 || !S_ISDIR(about.st_mode)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, SYSROOT ": %s is not a folder", shk_quote(root).text);
  }
  return SHK_OK;
}

shk_status_t shk_worker_find_rail(const shk_worker_t *worker, uint32_t index,
                                  const shk_rail_t **out, shk_error_t *error) {
  if (worker->transport == NULL || index >= shk_transport_info(worker->transport)->rail_count) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "there is no rail %u here", index);
  }
  *out = &shk_transport_info(worker->transport)->rails[index];
  return SHK_OK;
}

void shk_worker_open_meter(const shk_worker_t *worker, const char *nic, shk_port_meter_t *out) {
  char root[SHK_ROOT_SIZE] = "";
  *out = (shk_port_meter_t){0};
  if (shk_worker_find_root(worker->node, root, NULL) == SHK_OK) {
    shk_port_meter_open(out, root, nic);
  }
}

shk_status_t shk_worker_read(const shk_body_t *body, shk_codec_fn *codec, void *message,
                             shk_error_t *error) {
  return shk_body_decode(body, codec, message)
             ? SHK_OK
             : SHK_FAIL(error, SHK_ERR_INVALID, "the coordinator sent a malformed step");
}

bool shk_worker_keep_going(void *client, bool advanced) {
  (void)advanced; /* whatever waits has its own deadline */
  return shk_client_keep_going(client);
}

shk_wait_policy_t shk_worker_wait_policy(shk_worker_t *worker, int64_t timeout_ns) {
  return (shk_wait_policy_t){timeout_ns, worker->pin.exclusive, shk_worker_keep_going,
                             worker->client};
}

void shk_worker_detach(shk_worker_t *worker) {
  if (worker->communicator != NULL) {
    worker->communicator->ops->destroy(worker->communicator);
    worker->communicator = NULL;
  }
  shk_endpoint_close(worker->endpoint);
  worker->endpoint = NULL;
  worker->buffer = NULL;
  worker->buffer_size = 0;
}
