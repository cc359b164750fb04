#include "cli/checks/suite/runner/events.h"

#include <signal.h>

enum { REPLY_BYTES = 512 << 10, SIZE_BYTES = 4 };

static void outcome_codec(shk_wire_t *wire, shk_suite_outcome_t *outcome) {
  SHK_WIRE_ENUM(wire, outcome->kind, SHK_OUTCOME_BUSY + 1);
  shk_wire_bool(wire, &outcome->is_last);
  shk_wire_bool(wire, &outcome->exited);
  shk_wire_bounded(wire, &outcome->exit_status, UINT8_MAX);
  shk_wire_bounded(wire, &outcome->signal, NSIG);
  shk_wire_duration(wire, &outcome->duration_ns);
  shk_wire_text(wire, outcome->reason, sizeof outcome->reason);
  shk_wire_text(wire, outcome->junit_error.text, sizeof outcome->junit_error.text);
}

static void case_codec(shk_wire_t *wire, shk_test_case_t *item) {
  shk_wire_text(wire, item->name, sizeof item->name);
  shk_wire_text(wire, item->class_name, sizeof item->class_name);
  shk_wire_text(wire, item->message, sizeof item->message);
  SHK_WIRE_ENUM(wire, item->status, SHK_CASE_STATUS_COUNT);
  shk_wire_duration(wire, &item->duration_ns);
}

static void event_codec(shk_wire_t *wire, shk_event_t *event) {
  SHK_WIRE_ENUM(wire, event->kind, SHK_EVENT_FINISHED + 1);
  shk_wire_bounded(wire, &event->test, SHK_MAX_TESTS - 1);
  switch (event->kind) {
    case SHK_EVENT_BEGAN:
      shk_wire_text(wire, event->as.devices, sizeof event->as.devices);
      break;
    case SHK_EVENT_OUTPUT:
      shk_wire_bounded(wire, &event->as.output.size, SHK_OUTPUT_PIECE_BYTES);
      shk_wire_bytes(wire, event->as.output.bytes, event->as.output.size);
      break;
    case SHK_EVENT_CASE:
      case_codec(wire, &event->as.item);
      break;
    case SHK_EVENT_ENDED:
      outcome_codec(wire, &event->as.outcome);
      break;
    case SHK_EVENT_FINISHED:
      break;
  }
}

/* Each event is prefixed with its size, so that the queue can be split between events. */
void shk_event_queue_add(shk_event_queue_t *events, shk_event_t *event) {
  uint8_t bytes[SIZE_BYTES + sizeof *event];
  shk_wire_t body = shk_wire_writer(bytes + SIZE_BYTES, sizeof *event);
  event_codec(&body, event);
  uint32_t size = (uint32_t)body.used;
  shk_wire_t head = shk_wire_writer(bytes, SIZE_BYTES);
  shk_wire_u32(&head, &size);
  shk_text_add_bytes(&events->queue, bytes, SIZE_BYTES + body.used);
}

size_t shk_event_queue_waiting(const shk_event_queue_t *events) {
  return events->queue.length - events->sent;
}

static size_t reply_size(const shk_event_queue_t *events) {
  shk_wire_t wire =
      shk_wire_reader(shk_text_get(&events->queue) + events->sent, shk_event_queue_waiting(events));
  while (wire.used < SHK_MIN(wire.size, (size_t)REPLY_BYTES) && !wire.failed) {
    uint32_t size = 0;
    shk_wire_u32(&wire, &size);
    wire.used += size;
  }
  return wire.used;
}

void shk_event_queue_codec(shk_wire_t *wire, void *message) {
  shk_event_queue_t *events = message;
  if (shk_event_queue_waiting(events) > 0) {
    shk_wire_bytes(wire, events->queue.data + events->sent, reply_size(events));
  }
}

void shk_event_queue_drop_sent(shk_event_queue_t *events) {
  events->sent += reply_size(events);
  if (shk_event_queue_waiting(events) == 0) {
    shk_text_clear(&events->queue);
    events->sent = 0;
  }
}

bool shk_event_read(shk_wire_t *wire, shk_event_t *event) {
  if (wire->failed || wire->used == wire->size) {
    return false;
  }
  uint32_t size = 0;
  shk_wire_u32(wire, &size);
  const size_t start = wire->used;
  event_codec(wire, event);
  wire->failed = wire->failed || wire->used - start != size;
  return !wire->failed;
}

void shk_suite_start_codec(shk_wire_t *wire, void *message) {
  shk_suite_start_t *start = message;
  shk_wire_bool(wire, &start->has_peers);
}

void shk_suite_node_info_codec(shk_wire_t *wire, void *message) {
  shk_suite_node_info_t *info = message;
  shk_wire_u64(wire, &info->digest);
  shk_accelerators_codec(wire, &info->accelerators);
  shk_wire_text(wire, info->busy_error.text, sizeof info->busy_error.text);
}
