#include "transport/control/message.h"

void shk_hello_prefix_codec(shk_wire_t *wire, void *message) {
  shk_hello_t *hello = message;
  shk_wire_bounded(wire, &hello->rank, SHK_MAX_RANKS - 1);
  shk_wire_text(wire, hello->node, sizeof hello->node);
  shk_wire_text(wire, hello->version, sizeof hello->version);
}

void shk_hello_codec(shk_wire_t *wire, void *message) {
  shk_hello_t *hello = message;
  shk_hello_prefix_codec(wire, hello);
  shk_wire_bounded(wire, &hello->ranks, SHK_MAX_RANKS);
  shk_wire_u64(wire, &hello->settings);
  shk_wire_u64(wire, &hello->machine);
  shk_wire_u64(wire, &hello->cpu_set);
  shk_wire_u32(wire, &hello->cores);
  shk_wire_u64(wire, &hello->identity);
  shk_reason_codec(wire, &hello->failure.reason);
  shk_wire_bool(wire, &hello->failure.by_library);
}

/* A body takes the rest of its message. */
static void wire_body(shk_wire_t *wire, shk_body_t *body) {
  if (wire->output == NULL) {
    *body = (shk_body_t){.bytes = wire->input + wire->used, .size = wire->size - wire->used};
    wire->used = wire->size;
  } else if (body->codec != NULL) {
    body->codec(wire, body->message);
  }
}

void shk_step_codec(shk_wire_t *wire, void *message) {
  shk_step_t *step = message;
  shk_wire_u32(wire, &step->kind);
  wire_body(wire, &step->body);
}

void shk_reply_codec(shk_wire_t *wire, void *message) {
  shk_reply_t *reply = message;
  shk_wire_outcome(wire, &reply->status, &reply->error);
  wire_body(wire, &reply->body);
}

void shk_duration_codec(shk_wire_t *wire, void *message) {
  shk_wire_duration(wire, message);
}

void shk_number_codec(shk_wire_t *wire, void *message) {
  shk_wire_u64(wire, message);
}

void shk_flag_codec(shk_wire_t *wire, void *message) {
  shk_wire_bool(wire, message);
}

void shk_reason_codec(shk_wire_t *wire, void *message) {
  shk_error_t *reason = message;
  shk_wire_text(wire, reason->text, sizeof reason->text);
}

bool shk_body_decode(const shk_body_t *body, shk_codec_fn *codec, void *message) {
  return shk_wire_decode(body->bytes, body->size, codec, message);
}
