#include <string.h>
#include <sys/stat.h>

#include "cli/rank/worker.h"
#include "core/base/environment.h"
#include "core/base/text.h"
#include "core/config/quote.h"
#include "gpu/inventory/probe.h"
#include "gpu/inventory/sysfs.h"
#include "gpu/runner/runner.h"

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

static shk_status_t take(shk_worker_t *worker, const shk_body_t *body, shk_inventory_t *inventory,
                         shk_error_t *error) {
  shk_inventory_step_t step = {0};
  char root[SHK_ROOT_SIZE] = "";
  SHK_TRY(shk_worker_read(body, shk_inventory_step_codec, &step, error));
  SHK_TRY(shk_worker_find_root(worker->node, root, error));
  if (!step.asks_nvml) {
    shk_inventory_probe(root, inventory);
    return SHK_OK;
  }
  const shk_runner_t runner = {.keep_going = shk_worker_keep_going, .context = worker->client};
  const shk_status_t status = shk_runner_inspect(&runner, root, step.timeout_ns, inventory, error);
  if (status != SHK_ERR_TIMEOUT && status != SHK_ERR_PEER) {
    return status;
  }
  shk_inventory_set_nvml_failure(inventory, error->text);
  return SHK_OK;
}

void shk_step_inventory(shk_worker_t *worker, const shk_body_t *body) {
  shk_inventory_t inventory = {0};
  shk_reply_t reply = {.body = {.codec = shk_inventory_codec, .message = &inventory}};
  reply.status = take(worker, body, &inventory, &reply.error);
  shk_client_reply(worker->client, &reply);
  shk_inventory_free(&inventory);
}

void shk_step_find_busy(shk_worker_t *worker, const shk_body_t *body) {
  shk_inventory_t inventory = {0};
  shk_reply_t reply = {0};
  reply.status = take(worker, body, &inventory, &reply.error);
  worker->busy_gpus[0] = '\0';
  for (uint32_t i = 0; i < inventory.count; i++) {
    const shk_part_t *part = &inventory.parts[i];
    if (shk_part_knows(part, SHK_FACT_PROCESSES) && shk_part_number(part, SHK_FACT_PROCESSES) > 0) {
      shk_format_append(worker->busy_gpus, sizeof worker->busy_gpus, "%s ", part->name);
    }
  }
  shk_client_reply(worker->client, &reply);
  shk_inventory_free(&inventory);
}
