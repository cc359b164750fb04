#include "cli/checks/suite/step.h"

#include <stdlib.h>

#include "cli/checks/suite/runner/busy.h"
#include "cli/checks/suite/runner/plan_variables.h"
#include "cli/checks/suite/runner/runner.h"
#include "cli/rank/worker.h"
#include "core/base/clock.h"

#define NEWS_EVERY_NS (250 * SHK_MILLISECOND)

/* With this much unsent, the tests' output is not read, so they wait for the coordinator. */
enum { MAX_UNSENT_BYTES = 256 << 10 };

shk_status_t shk_rank_find_accelerators(const char *node, shk_accelerators_t *out,
                                        shk_error_t *error) {
  char root[SHK_ROOT_SIZE] = "";
  SHK_TRY(shk_worker_find_root(node, root, error));
  shk_accelerators_find(root, shk_env_process(), out);
  return SHK_OK;
}

void shk_worker_drop_suite(shk_worker_t *worker) {
  if (worker->suite != NULL) {
    shk_suite_runner_close(worker->suite);
    free(worker->suite);
    worker->suite = NULL;
  }
}

static bool wants_devices(const shk_suite_plan_t *plan) {
  bool wants = false;
  for (uint32_t i = 0; i < plan->count && !wants; i++) {
    wants = plan->tests[i].devices != 0;
  }
  return wants;
}

/* Runs once, before any of our tests uses the GPUs. A driver that fails here stops no test, since
 * the tests may be meant to find that. */
static shk_status_t find_busy(const shk_worker_t *worker, shk_suite_node_info_t *info,
                              shk_error_t *error) {
  char root[SHK_ROOT_SIZE] = "";
  SHK_TRY(shk_worker_find_root(worker->node, root, error));
  const shk_runner_t runner = {.keep_going = shk_worker_keep_going, .context = worker->client};
  shk_error_t xml_error = {""};
  if (shk_accelerators_find_busy(&runner, root, &info->accelerators, &xml_error) != SHK_OK) {
    info->busy_error = xml_error;
  }
  return SHK_OK;
}

static shk_status_t prepare(shk_worker_t *worker, const shk_body_t *body,
                            shk_suite_node_info_t *info, shk_error_t *error) {
  shk_suite_start_t start = {0};
  SHK_TRY(shk_worker_read(body, shk_suite_start_codec, &start, error));
  SHK_TRY(shk_rank_find_accelerators(worker->node, &info->accelerators, error));
  shk_worker_drop_suite(worker);
  worker->suite = calloc(1, sizeof *worker->suite);
  if (worker->suite == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  shk_suite_context_t *suite = &worker->suite->suite;
  suite->affinity = worker->affinity;
  suite->env = shk_env_process();
  suite->has_peers = start.has_peers;
  SHK_TRY(shk_suite_plan_import(suite->env, &suite->plan, &info->digest, error));
  SHK_TRY(wants_devices(&suite->plan) ? find_busy(worker, info, error) : SHK_OK);
  suite->accelerators = info->accelerators;
  return SHK_OK;
}

void shk_step_suite_start(shk_worker_t *worker, const shk_body_t *body) {
  shk_suite_node_info_t info = {0};
  shk_reply_t reply = {.body = {.codec = shk_suite_node_info_codec, .message = &info}};
  reply.status = prepare(worker, body, &info, &reply.error);
  if (reply.status != SHK_OK) {
    shk_worker_drop_suite(worker);
  }
  shk_client_reply(worker->client, &reply);
}

static bool is_time_to_reply(const shk_suite_runner_t *runner, int64_t due_ns) {
  const size_t waiting = shk_event_queue_waiting(&runner->suite.events);
  return runner->finished || waiting >= MAX_UNSENT_BYTES ||
         (waiting > 0 && shk_clock_ns() > due_ns);
}

void shk_step_suite_events(shk_worker_t *worker, const shk_body_t *body) {
  (void)body;
  shk_suite_runner_t *runner = worker->suite;
  if (runner == NULL) {
    shk_client_reply(worker->client,
                     &(shk_reply_t){.status = SHK_ERR_INVALID, .error = {"no suite was started"}});
    return;
  }
  for (const int64_t due_ns = shk_clock_ns() + NEWS_EVERY_NS; !is_time_to_reply(runner, due_ns);) {
    if (!shk_client_keep_going(worker->client)) {
      shk_suite_runner_cancel(runner);
      break;
    }
    shk_suite_runner_advance(runner);
  }
  shk_event_queue_t *events = &runner->suite.events;
  shk_reply_t reply = {.body = {.codec = shk_event_queue_codec, .message = events}};
  reply.status = events->queue.failed ? SHK_FAIL_NO_MEMORY(&reply.error) : SHK_OK;
  shk_client_reply(worker->client, &reply);
  shk_event_queue_drop_sent(events);
}
