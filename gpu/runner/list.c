#include <poll.h>
#include <string.h>

#include "core/base/clock.h"
#include "gpu/runner/child.h"

static shk_status_t await_answer(const shk_runner_t *runner, int socket, int64_t timeout_ns,
                                 shk_error_t *error) {
  const int64_t deadline_ns = shk_clock_ns() + timeout_ns;
  struct pollfd readable = {.fd = socket, .events = POLLIN};
  while (poll(&readable, 1, SHK_RUNNER_POLL_MS) <= 0) {
    if (!shk_runner_keeps_going(runner, false)) {
      return SHK_FAIL(error, SHK_ERR_CANCELLED, "stopped while listing the devices");
    }
    if (shk_clock_ns() > deadline_ns) {
      return SHK_FAIL(error, SHK_ERR_TIMEOUT, "the driver did not list its devices in %g s",
                      shk_seconds(timeout_ns));
    }
  }
  return SHK_OK;
}

shk_status_t shk_runner_list(const shk_runner_t *runner, shk_device_kind_t kind, int64_t timeout_ns,
                             shk_device_list_t *list, shk_error_t *error) {
  memset(list, 0, sizeof(*list));
  shk_child_t child;
  SHK_TRY(shk_child_start(runner, SHK_RUNNER_LIST, &kind, &child, error));
  const shk_status_t status =
      await_answer(runner, child.socket, SHK_DRIVER_START_TIMEOUTS * timeout_ns, error);
  shk_runner_message_type_t type = SHK_RUNNER_LIST;
  shk_runner_message_t body;
  memset(&body, 0, sizeof(body));
  const bool answered = status == SHK_OK && shk_runner_receive(child.socket, &type, &body) &&
                        type == SHK_RUNNER_LISTED;
  char how[64];
  (void)shk_child_end(runner, &child, how, sizeof(how));
  SHK_TRY(status);
  if (!answered) {
    return SHK_FAIL(error, SHK_ERR_SYSTEM, "the process that lists the devices %s", how);
  }
  if (body.listing.status != SHK_OK) {
    return SHK_FAIL(error, body.listing.status, "%s", body.listing.error.text);
  }
  *list = body.listing.list;
  return SHK_OK;
}
