/* The child's side: it carries out one order, and exits. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "gpu/checks/context.h"
#include "gpu/inventory/probe.h"
#include "gpu/runner/protocol.h"
#include "gpu/runner/runner.h"

#define PROGRESS_INTERVAL_NS (50 * SHK_MILLISECOND)

typedef struct {
  const shk_order_t *order;
  shk_supervisor_t supervisor;
  shk_check_context_t *stations[SHK_MAX_DEVICES];
  shk_device_check_t check;
  shk_device_progress_t reported;
  int64_t reported_ns;
  shk_device_result_t result;
} worker_t;

/* Exit handlers would wait for a GPU that may never answer. */
static _Noreturn void leave(void) {
  _exit(EXIT_FAILURE);
}

static void tell(shk_note_type_t type, void *body) {
  if (!shk_note_send(SHK_WORKER_SOCKET, type, body)) {
    leave();
  }
}

static void report_progress(void *context, uint32_t device, int64_t allowed_ns) {
  worker_t *worker = context;
  const int64_t now_ns = shk_clock_ns();
  if (device != worker->reported.device || worker->check != worker->reported.check ||
      allowed_ns != worker->reported.allowed_ns ||
      now_ns - worker->reported_ns > PROGRESS_INTERVAL_NS) {
    worker->reported = (shk_device_progress_t){device, worker->check, allowed_ns};
    worker->reported_ns = now_ns;
    tell(SHK_NOTE_PROGRESS, &worker->reported);
  }
}

/* The runner ends the turn of any child that overstays, so this wait has that deadline. */
static void take_turn(void *context) {
  (void)context;
  shk_note_type_t type = SHK_NOTE_RUN;
  shk_note_body_t body;
  tell(SHK_NOTE_WANT_TURN, NULL);
  if (!shk_note_receive(SHK_WORKER_SOCKET, &type, &body) || type != SHK_NOTE_YOUR_TURN) {
    leave();
  }
}

static void end_turn(void *context) {
  (void)context;
  tell(SHK_NOTE_END_TURN, NULL);
}

/* The runner says so by closing its half of the socket. */
static bool has_enough(void *context) {
  (void)context;
  return poll(&(struct pollfd){.fd = SHK_WORKER_SOCKET, .events = POLLRDHUP}, 1, 0) > 0;
}

static void send_result(worker_t *worker, shk_device_check_t check) {
  worker->result.check = check;
  tell(SHK_NOTE_RESULT, &worker->result);
  if (shk_device_outcome_is_fatal(worker->result.outcome)) {
    leave();
  }
}

static void open_station(worker_t *worker, uint32_t device) {
  const shk_device_request_t *request = &worker->order->request;
  shk_check_context_t *station = shk_check_context_open(
      &worker->order->list.devices[device], request, &worker->supervisor, &worker->result);
  if (station != NULL && __builtin_popcount(request->devices) > 1) {
    shk_check_probe_alone(station, &worker->result);
  }
  if (worker->result.outcome == SHK_DEVICE_MEASURED) {
    worker->stations[device] = station;
    return;
  }
  for (uint32_t check = 0; check < SHK_DEVICE_CHECK_COUNT; check++) {
    if (shk_has_bit(request->checks, check)) {
      send_result(worker, (shk_device_check_t)check);
    }
  }
  shk_check_context_close(station);
}

static void run_checks(worker_t *worker, shk_check_context_t *station) {
  for (uint32_t check = 0; check < SHK_DEVICE_CHECK_COUNT; check++) {
    if (shk_has_bit(worker->order->request.checks, check)) {
      worker->check = (shk_device_check_t)check;
      shk_check_run(station, worker->check, worker->stations, &worker->result);
      send_result(worker, worker->check);
    }
  }
}

static void carry_out(const shk_order_t *order) {
  worker_t worker = {.order = order,
                     .check = (shk_device_check_t)__builtin_ctz(order->request.checks)};
  worker.supervisor = (shk_supervisor_t){report_progress, take_turn, end_turn, &worker, has_enough};
  for (uint32_t device = 0; device < order->list.count; device++) {
    if (shk_has_bit(order->request.devices, device)) {
      open_station(&worker, device);
    }
  }
  for (uint32_t device = 0; device < order->list.count; device++) {
    if (worker.stations[device] != NULL && shk_has_bit(order->senders, device)) {
      run_checks(&worker, worker.stations[device]);
    }
  }
  for (uint32_t device = 0; device < order->list.count; device++) {
    shk_check_context_close(worker.stations[device]);
  }
}

static void inspect(const char *root) {
  shk_inventory_t inventory = {0};
  shk_inventory_probe(root, &inventory);
  shk_inventory_probe_nvml(root, &inventory);
  for (uint32_t i = 0; i < inventory.count; i++) {
    tell(SHK_NOTE_PART, &inventory.parts[i]);
  }
  tell(SHK_NOTE_INSPECTED, NULL);
  shk_inventory_free(&inventory);
}

int shk_device_worker_main(void) {
  /* If the runner has died already, the first message to it fails. */
  (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
  /* A core dump could hold most of the node's memory, and take minutes. */
  (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  /* Outside the terminal's foreground group, a driver's warning could otherwise stop us. */
  (void)sigaction(SIGTTOU, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
  shk_note_type_t type = SHK_NOTE_RUN;
  shk_note_body_t body;
  memset(&body, 0, sizeof(body));
  if (!shk_note_receive(SHK_WORKER_SOCKET, &type, &body)) {
    return EXIT_FAILURE;
  }
  if (type == SHK_NOTE_LIST) {
    shk_listing_t listing = {.status = SHK_OK};
    listing.status = shk_device_list(body.kind, &listing.list, &listing.error);
    tell(SHK_NOTE_LISTED, &listing);
  } else if (type == SHK_NOTE_INSPECT) {
    inspect(body.root);
  } else if (type == SHK_NOTE_RUN && body.order.request.checks != 0) {
    carry_out(&body.order);
  }
  return EXIT_SUCCESS;
}
