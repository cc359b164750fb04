#include "transport/checks/pingpong/pair_test.h"

#include <string.h>

#include "core/base/random.h"

typedef enum { HEADERS, PAYLOADS } stream_t;
typedef enum { MINE, THEIRS } owner_t;

/* Headers cross the fabric under test, so each carries a checksum. */
typedef struct {
  shk_batch_header_t header;
  uint64_t checksum;
} wire_header_t;

static uint64_t tag_of(const shk_pair_test_t *test, stream_t stream, owner_t sender) {
  const bool from_leader = test->request->leads == (sender == MINE);
  return ((uint64_t)test->request->number << 8U) | ((uint64_t)stream << 1U) | from_leader;
}

static uint64_t key_of(const shk_pair_test_t *test, stream_t stream, owner_t sender,
                       uint64_t header, uint64_t detail) {
  const uint64_t key = shk_hash_add(test->request->seed, tag_of(test, stream, sender));
  return shk_hash_add(shk_hash_add(key, header), detail);
}

static uint64_t checksum_of(const shk_pair_test_t *test, owner_t sender,
                            shk_batch_header_t header) {
  return key_of(test, HEADERS, sender, test->header_count,
                ((uint64_t)header.bytes << 32U) | header.count);
}

static uint8_t *memory(const shk_pair_test_t *test) {
  return shk_buffer_data(test->buffer);
}

static shk_status_t post(shk_pair_test_t *test, stream_t stream, owner_t sender, size_t offset,
                         size_t length, shk_request_t **out) {
  const shk_transfer_t transfer = {.peer = test->peer,
                                   .tag = tag_of(test, stream, sender),
                                   .buffer = test->buffer,
                                   .offset = offset,
                                   .length = length,
                                   .path = test->path};
  test->result->posted_bytes[sender] += length;
  test->result->posted_messages[sender]++;
  return (sender == MINE ? shk_endpoint_send : shk_endpoint_receive)(
      test->endpoint, &transfer, &test->wait_policy, out, test->error);
}

shk_status_t shk_pair_test_wait(shk_pair_test_t *test, shk_request_t **request) {
  return shk_endpoint_wait(test->endpoint, request, &test->wait_policy, test->error);
}

shk_status_t shk_pair_test_send_header(shk_pair_test_t *test, shk_batch_header_t header) {
  const wire_header_t on_wire = {.header = header, .checksum = checksum_of(test, MINE, header)};
  memcpy(memory(test), &on_wire, sizeof on_wire);
  SHK_TRY(shk_buffer_upload(test->buffer, 0, sizeof on_wire, test->error));
  test->header_count++;
  shk_request_t *request = NULL;
  SHK_TRY(post(test, HEADERS, MINE, 0, sizeof on_wire, &request));
  return shk_pair_test_wait(test, &request);
}

shk_status_t shk_pair_test_receive_header(shk_pair_test_t *test, shk_batch_header_t *header) {
  wire_header_t on_wire;
  shk_request_t *request = NULL;
  SHK_TRY(post(test, HEADERS, THEIRS, 0, sizeof on_wire, &request));
  SHK_TRY(shk_pair_test_wait(test, &request));
  SHK_TRY(shk_buffer_download(test->buffer, 0, sizeof on_wire, test->error));
  memcpy(&on_wire, memory(test), sizeof on_wire);
  if (on_wire.checksum != checksum_of(test, THEIRS, on_wire.header)) {
    return SHK_FAIL(test->error, SHK_ERR_CORRUPT, "a %zu-byte message arrived wrong",
                    sizeof on_wire);
  }
  test->header_count++;
  *header = on_wire.header;
  return SHK_OK;
}

shk_status_t shk_pair_test_signal(shk_pair_test_t *test) {
  return shk_pair_test_send_header(test, (shk_batch_header_t){0});
}

shk_status_t shk_pair_test_await_signal(shk_pair_test_t *test) {
  shk_batch_header_t empty;
  return shk_pair_test_receive_header(test, &empty);
}

static size_t offset_of(const shk_slots_t *slots, uint32_t slot) {
  return SHK_BATCH_HEADER_AREA + slots->offset + (slot * slots->stride);
}

shk_status_t shk_pair_test_fill(const shk_pair_test_t *test, const shk_slots_t *slots) {
  for (uint32_t slot = 0; slot < slots->count; slot++) {
    shk_payload_fill(memory(test) + offset_of(slots, slot), slots->bytes,
                     key_of(test, PAYLOADS, MINE, slots->header, slot));
  }
  if (test->request->drill == SHK_PINGPONG_DRILL_CORRUPT && slots->bytes > 0) {
    memory(test)[offset_of(slots, slots->count / 2) + (slots->bytes / 2)] ^= 0x10U;
  }
  return shk_buffer_upload(test->buffer, offset_of(slots, 0), slots->count * slots->stride,
                           test->error);
}

shk_status_t shk_pair_test_check(shk_pair_test_t *test, const shk_slots_t *slots) {
  SHK_TRY(shk_buffer_download(test->buffer, offset_of(slots, 0), slots->count * slots->stride,
                              test->error));
  shk_pingpong_damage_t *damage = &test->result->damage;
  for (uint32_t slot = 0; slot < slots->count; slot++) {
    shk_payload_damage_t found;
    if (!shk_payload_check(memory(test) + offset_of(slots, slot), slots->bytes,
                           key_of(test, PAYLOADS, THEIRS, slots->header, slot), &found) &&
        damage->wrong_messages++ == 0) {
      damage->message_bytes = slots->bytes;
      damage->message_index = slot;
      damage->payload = found;
    }
  }
  test->result->checked_bytes += (uint64_t)slots->count * slots->bytes;
  return SHK_OK;
}

shk_status_t shk_pair_test_send(shk_pair_test_t *test, const shk_slots_t *slots, uint32_t slot,
                                shk_request_t **out) {
  return post(test, PAYLOADS, MINE, offset_of(slots, slot), slots->bytes, out);
}

shk_status_t shk_pair_test_receive(shk_pair_test_t *test, const shk_slots_t *slots, uint32_t slot,
                                   shk_request_t **out) {
  return post(test, PAYLOADS, THEIRS, offset_of(slots, slot), slots->bytes, out);
}

/* Receives are best posted first, but on an ordered endpoint they would hold the signal up. */
shk_status_t shk_pair_test_start_receives(shk_pair_test_t *test, const shk_slots_t *slots,
                                          const uint32_t *which, uint32_t count,
                                          shk_request_t **requests) {
  const bool ordered = shk_endpoint_is_ordered(test->endpoint);
  SHK_TRY(ordered ? shk_pair_test_signal(test) : SHK_OK);
  for (uint32_t i = 0; i < count; i++) {
    SHK_TRY(shk_pair_test_receive(test, slots, which[i], &requests[i]));
  }
  return ordered ? SHK_OK : shk_pair_test_signal(test);
}
