#include "transport/checks/pingpong/pair_test.h"

#include <string.h>

#include "core/base/random.h"

typedef enum { CUES, PAYLOADS } stream_t;
typedef enum { MINE, THEIRS } owner_t;

/* Cues cross the fabric under test, so each carries its own proof. */
typedef struct {
  shk_cue_t cue;
  uint64_t proof;
} sealed_cue_t;

static uint64_t tag_of(const shk_meeting_t *meeting, stream_t stream, owner_t sender) {
  const bool from_leader = meeting->request->leads == (sender == MINE);
  return ((uint64_t)meeting->request->number << 8U) | ((uint64_t)stream << 1U) | from_leader;
}

static uint64_t key_of(const shk_meeting_t *meeting, stream_t stream, owner_t sender, uint64_t cue,
                       uint64_t detail) {
  const uint64_t key = shk_hash_add(meeting->request->seed, tag_of(meeting, stream, sender));
  return shk_hash_add(shk_hash_add(key, cue), detail);
}

static uint64_t proof_of(const shk_meeting_t *meeting, owner_t sender, shk_cue_t cue) {
  return key_of(meeting, CUES, sender, meeting->cues, ((uint64_t)cue.bytes << 32U) | cue.count);
}

static uint8_t *memory(const shk_meeting_t *meeting) {
  return shk_buffer_data(meeting->buffer);
}

static shk_status_t post(shk_meeting_t *meeting, stream_t stream, owner_t sender, size_t offset,
                         size_t length, shk_request_t **out) {
  const shk_transfer_t transfer = {.peer = meeting->peer,
                                   .tag = tag_of(meeting, stream, sender),
                                   .buffer = meeting->buffer,
                                   .offset = offset,
                                   .length = length,
                                   .path = meeting->path};
  return (sender == MINE ? shk_endpoint_send : shk_endpoint_receive)(
      meeting->endpoint, &transfer, &meeting->patience, out, meeting->error);
}

shk_status_t shk_meeting_wait(shk_meeting_t *meeting, shk_request_t **request) {
  return shk_endpoint_wait(meeting->endpoint, request, &meeting->patience, meeting->error);
}

shk_status_t shk_meeting_give_cue(shk_meeting_t *meeting, shk_cue_t cue) {
  const sealed_cue_t sealed = {.cue = cue, .proof = proof_of(meeting, MINE, cue)};
  memcpy(memory(meeting), &sealed, sizeof sealed);
  SHK_TRY(shk_buffer_upload(meeting->buffer, 0, sizeof sealed, meeting->error));
  meeting->cues++;
  shk_request_t *request = NULL;
  SHK_TRY(post(meeting, CUES, MINE, 0, sizeof sealed, &request));
  return shk_meeting_wait(meeting, &request);
}

shk_status_t shk_meeting_take_cue(shk_meeting_t *meeting, shk_cue_t *cue) {
  sealed_cue_t sealed;
  shk_request_t *request = NULL;
  SHK_TRY(post(meeting, CUES, THEIRS, 0, sizeof sealed, &request));
  SHK_TRY(shk_meeting_wait(meeting, &request));
  SHK_TRY(shk_buffer_download(meeting->buffer, 0, sizeof sealed, meeting->error));
  memcpy(&sealed, memory(meeting), sizeof sealed);
  if (sealed.proof != proof_of(meeting, THEIRS, sealed.cue)) {
    return SHK_FAIL(meeting->error, SHK_ERR_CORRUPT, "a %zu-byte message arrived wrong",
                    sizeof sealed);
  }
  meeting->cues++;
  *cue = sealed.cue;
  return SHK_OK;
}

shk_status_t shk_meeting_signal(shk_meeting_t *meeting) {
  return shk_meeting_give_cue(meeting, (shk_cue_t){0});
}

shk_status_t shk_meeting_await_signal(shk_meeting_t *meeting) {
  shk_cue_t empty;
  return shk_meeting_take_cue(meeting, &empty);
}

static size_t offset_of(const shk_slots_t *slots, uint32_t slot) {
  return SHK_CUE_ROOM + slots->offset + (slot * slots->stride);
}

shk_status_t shk_meeting_fill(const shk_meeting_t *meeting, const shk_slots_t *slots) {
  for (uint32_t slot = 0; slot < slots->count; slot++) {
    shk_payload_fill(memory(meeting) + offset_of(slots, slot), slots->bytes,
                     key_of(meeting, PAYLOADS, MINE, slots->cue, slot));
  }
  if (meeting->request->drill == SHK_PINGPONG_PLAY_CORRUPT && slots->bytes > 0) {
    memory(meeting)[offset_of(slots, slots->count / 2) + (slots->bytes / 2)] ^= 0x10U;
  }
  return shk_buffer_upload(meeting->buffer, offset_of(slots, 0), slots->count * slots->stride,
                           meeting->error);
}

shk_status_t shk_meeting_check(shk_meeting_t *meeting, const shk_slots_t *slots) {
  SHK_TRY(shk_buffer_download(meeting->buffer, offset_of(slots, 0), slots->count * slots->stride,
                              meeting->error));
  shk_pingpong_damage_t *damage = &meeting->result->damage;
  for (uint32_t slot = 0; slot < slots->count; slot++) {
    shk_payload_damage_t found;
    if (!shk_payload_check(memory(meeting) + offset_of(slots, slot), slots->bytes,
                           key_of(meeting, PAYLOADS, THEIRS, slots->cue, slot), &found) &&
        damage->wrong_messages++ == 0) {
      damage->message_bytes = slots->bytes;
      damage->message_index = slot;
      damage->payload = found;
    }
  }
  meeting->result->checked_bytes += (uint64_t)slots->count * slots->bytes;
  return SHK_OK;
}

shk_status_t shk_meeting_send(shk_meeting_t *meeting, const shk_slots_t *slots, uint32_t slot,
                              shk_request_t **out) {
  return post(meeting, PAYLOADS, MINE, offset_of(slots, slot), slots->bytes, out);
}

shk_status_t shk_meeting_receive(shk_meeting_t *meeting, const shk_slots_t *slots, uint32_t slot,
                                 shk_request_t **out) {
  return post(meeting, PAYLOADS, THEIRS, offset_of(slots, slot), slots->bytes, out);
}

/* Receives are best posted first, but on an ordered endpoint they would hold the signal up. */
shk_status_t shk_meeting_invite(shk_meeting_t *meeting, const shk_slots_t *slots,
                                const uint32_t *which, uint32_t count, shk_request_t **requests) {
  const bool ordered = shk_endpoint_is_ordered(meeting->endpoint);
  SHK_TRY(ordered ? shk_meeting_signal(meeting) : SHK_OK);
  for (uint32_t i = 0; i < count; i++) {
    SHK_TRY(shk_meeting_receive(meeting, slots, which[i], &requests[i]));
  }
  return ordered ? SHK_OK : shk_meeting_signal(meeting);
}
