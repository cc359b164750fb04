#include "cli/checks/coll/messages.h"

#include <stdlib.h>

#include "core/base/limits.h"

void shk_group_step_codec(shk_wire_t *wire, void *message) {
  shk_group_step_t *step = message;
  shk_wire_bounded(wire, &step->ranks, SHK_MAX_RANKS);
  shk_wire_bounded(wire, &step->rank, SHK_MAX_RANKS - 1);
  shk_wire_u32(wire, &step->first_step);
  shk_wire_duration(wire, &step->timeout_ns);
  if (wire->input != NULL) {
    step->addresses = calloc((size_t)step->ranks + 1, sizeof *step->addresses);
    wire->failed = wire->failed || step->addresses == NULL;
  }
  for (uint32_t i = 0; i < step->ranks && !wire->failed; i++) {
    shk_address_codec(wire, &step->addresses[i]);
  }
}

void shk_group_reply_codec(shk_wire_t *wire, void *message) {
  shk_group_reply_t *reply = message;
  shk_wire_u64(wire, &reply->free_bytes);
  shk_wire_u32(wire, &reply->pid);
  shk_wire_bool(wire, &reply->on_gpu);
  shk_wire_u32(wire, &reply->gpu.index);
  shk_wire_text(wire, reply->gpu.name, sizeof reply->gpu.name);
  shk_wire_text(wire, reply->gpu.bus_id, sizeof reply->gpu.bus_id);
  shk_wire_u64(wire, &reply->gpu.free_bytes);
}

void shk_coll_step_codec(shk_wire_t *wire, void *message) {
  shk_coll_step_t *step = message;
  shk_coll_request_codec(wire, &step->request);
  shk_wire_duration(wire, &step->timeout_ns);
  shk_wire_text(wire, step->files.folder, sizeof step->files.folder);
  shk_wire_u32(wire, &step->files.rank);
  shk_wire_u64(wire, &step->files.started);
}

void shk_coll_reply_codec(shk_wire_t *wire, void *message) {
  shk_coll_reply_t *reply = message;
  shk_coll_result_codec(wire, &reply->result);
  shk_wire_outcome(wire, &reply->saved, &reply->why_not);
}
