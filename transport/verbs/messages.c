/* Matching sends with receives by tag, and moving their data. See endpoint.h. */
#include <endian.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "transport/verbs/endpoint.h"

enum {
  HEADER_BYTES = offsetof(shk_verbs_message_t, body),
  SIGNAL_EVERY = SHK_VERBS_SLOTS / 2,
  ID_MASK = 0x7fffffff,
  PEER_MASK = 0xffffff,
};

/* Set in a write's immediate data, in place of the write, if the two ends' lengths differ. */
#define WRONG_LENGTH UINT32_C(0x80000000)

/* What is kept in a fragment's scratch space. */
typedef struct __attribute__((may_alias)) {
  shk_fragment_t *next;
  size_t arrived; /* bytes */
  uint32_t id;    /* of its target */
  uint32_t path;
} progress_t;

_Static_assert(sizeof(progress_t) <= sizeof((shk_fragment_t){0}.scratch), "it fits");

static progress_t *progress_of(shk_fragment_t *fragment) {
  return (progress_t *)fragment->scratch;
}

static void append(shk_verbs_fragments_t *list, shk_fragment_t *fragment) {
  progress_of(fragment)->next = NULL;
  *(list->first == NULL ? &list->first : &progress_of(list->last)->next) = fragment;
  list->last = fragment;
}

typedef enum { FIRST, BY_TAG, BY_ID } search_t;

/* Removes the first fragment that matches, or returns NULL. */
static shk_fragment_t *take(shk_verbs_fragments_t *list, search_t search, uint64_t key) {
  shk_fragment_t *before = NULL;
  for (shk_fragment_t *fragment = list->first; fragment != NULL;
       fragment = progress_of(fragment)->next) {
    if (search == FIRST || key == (search == BY_TAG ? fragment->tag : progress_of(fragment)->id)) {
      *(before == NULL ? &list->first : &progress_of(before)->next) = progress_of(fragment)->next;
      list->last = fragment == list->last ? before : list->last;
      return fragment;
    }
    before = fragment;
  }
  return NULL;
}

static shk_status_t keep_unexpected(shk_verbs_ep_t *ep, shk_verbs_unexpected_list_t *list,
                                    const shk_verbs_message_t *message, size_t length,
                                    shk_error_t *error) {
  shk_verbs_unexpected_t *copy = ep->spare_messages;
  if (copy != NULL) {
    ep->spare_messages = copy->next;
  } else if ((copy = malloc(sizeof *copy)) == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  copy->next = NULL;
  copy->length = length;
  memcpy(&copy->message, message, HEADER_BYTES + length);
  *(list->first == NULL ? &list->first : &list->last->next) = copy;
  list->last = copy;
  return SHK_OK;
}

/* Removes the first message with that tag, or returns NULL. It is valid until another is kept. */
static const shk_verbs_unexpected_t *take_unexpected(shk_verbs_ep_t *ep,
                                                     shk_verbs_unexpected_list_t *list,
                                                     uint64_t tag) {
  shk_verbs_unexpected_t *before = NULL;
  for (shk_verbs_unexpected_t *kept = list->first; kept != NULL; kept = kept->next) {
    if (kept->message.tag == tag) {
      *(before == NULL ? &list->first : &before->next) = kept->next;
      list->last = kept == list->last ? before : list->last;
      kept->next = ep->spare_messages;
      ep->spare_messages = kept;
      return kept;
    }
    before = kept;
  }
  return NULL;
}

static bool has_send_slot(const shk_verbs_peer_t *peer) {
  return peer->sent - peer->confirmed < SHK_VERBS_SLOTS;
}

static shk_status_t send_message(const shk_verbs_ep_t *ep, shk_verbs_peer_t *peer,
                                 shk_verbs_message_kind_t kind, uint64_t tag, const void *body,
                                 size_t length, shk_error_t *error) {
  shk_verbs_message_t *slots = peer->slots->addr;
  shk_verbs_message_t *message = &slots[SHK_VERBS_SLOTS + (peer->sent++ % SHK_VERBS_SLOTS)];
  message->tag = tag;
  message->kind = kind;
  message->credits = peer->credits_owed;
  peer->credits_owed = 0;
  if (length > 0) {
    memcpy(&message->body, body, length);
  }
  struct ibv_sge span = {(uintptr_t)message, (uint32_t)(HEADER_BYTES + length), peer->slots->lkey};
  struct ibv_send_wr work = {
      .wr_id = shk_verbs_work_id(SHK_VERBS_MESSAGE_SENT, peer->index, peer->sent),
      .sg_list = &span,
      .num_sge = 1,
      .opcode = IBV_WR_SEND,
      .send_flags = (span.length <= ep->inline_bytes ? IBV_SEND_INLINE : 0U) |
                    (peer->sent % SIGNAL_EVERY == 0 ? IBV_SEND_SIGNALED : 0U)};
  return shk_verbs_post_send(peer->qps[0], &work, error);
}

/* Credits are piggybacked on other messages where there are any. A credit-only message returns at
 * least half of them, so at most two of those are ever unread. */
static shk_status_t return_credits(const shk_verbs_ep_t *ep, shk_verbs_peer_t *peer,
                                   shk_error_t *error) {
  return peer->credits_owed >= SHK_VERBS_CREDITS / 2 && has_send_slot(peer)
             ? send_message(ep, peer, SHK_VERBS_CREDITS_ONLY, 0, NULL, 0, error)
             : SHK_OK;
}

static shk_status_t start_write(shk_verbs_peer_t *peer, shk_fragment_t *fragment,
                                const shk_verbs_target_t *target, shk_error_t *error) {
  const bool fits = fragment->length == target->length;
  const struct ibv_mr *region = fragment->registration;
  struct ibv_sge span = {(uintptr_t)fragment->data, target->length, region->lkey};
  struct ibv_send_wr work = {
      .wr_id = shk_verbs_work_id(SHK_VERBS_WRITE_SENT, peer->index, target->id),
      .sg_list = &span,
      .num_sge = fits ? 1 : 0,
      .opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
      .send_flags = IBV_SEND_SIGNALED,
      .imm_data = htobe32(target->id | (fits ? 0 : WRONG_LENGTH)),
      .wr.rdma = {target->address, target->key}};
  progress_of(fragment)->id = target->id;
  progress_of(fragment)->path = target->path;
  peer->writes[target->path]++;
  append(&peer->writing, fragment);
  return shk_verbs_post_send(peer->qps[1 + target->path], &work, error);
}

/* Starts the long sends that have a target, until a queue pair is full. */
static shk_status_t start_writes(shk_verbs_ep_t *ep, shk_verbs_peer_t *peer, shk_error_t *error) {
  const shk_verbs_unexpected_t *next = peer->targets.first;
  while (next != NULL && peer->long_sends.first != NULL &&
         peer->writes[next->message.body.target.path] < SHK_VERBS_WRITES) {
    const shk_verbs_message_t *message = &next->message;
    next = next->next;
    shk_fragment_t *fragment = take(&peer->long_sends, BY_TAG, message->tag);
    if (fragment != NULL) {
      (void)take_unexpected(ep, &peer->targets, message->tag);
      SHK_TRY(start_write(peer, fragment, &message->body.target, error));
    }
  }
  return SHK_OK;
}

static void deliver(shk_verbs_ep_t *ep, shk_fragment_t *fragment,
                    const shk_verbs_message_t *message, size_t length) {
  if (length > 0 && length == fragment->length) {
    memcpy(fragment->data, message->body.payload, length);
  }
  progress_of(fragment)->arrived = length;
  append(&ep->finished, fragment);
}

static shk_status_t post_connected(shk_verbs_ep_t *ep, shk_verbs_peer_t *peer,
                                   shk_fragment_t *fragment, bool is_short, shk_post_t *out,
                                   shk_error_t *error) {
  if (!is_short && !fragment->receiving) {
    *out = SHK_POST_STARTED;
    append(&peer->long_sends, fragment);
    return start_writes(ep, peer, error);
  }
  if (peer->credits == 0 || !has_send_slot(peer)) {
    return SHK_OK;
  }
  peer->credits--;
  if (is_short) {
    *out = SHK_POST_DONE;
    return send_message(ep, peer, SHK_VERBS_DATA, fragment->tag, fragment->data, fragment->length,
                        error);
  }
  const struct ibv_mr *region = fragment->registration;
  const shk_verbs_target_t target = {.address = (uintptr_t)fragment->data,
                                     .key = region->rkey,
                                     .length = (uint32_t)fragment->length,
                                     .id = ++peer->last_id & ID_MASK,
                                     .path = fragment->path};
  *out = SHK_POST_STARTED;
  progress_of(fragment)->id = target.id;
  append(&peer->long_receives, fragment);
  return send_message(ep, peer, SHK_VERBS_CLEAR_TO_SEND, fragment->tag, &target, sizeof target,
                      error);
}

static shk_status_t report_failure(const shk_verbs_peer_t *peer, shk_error_t *error) {
  return SHK_FAIL(error, peer->failure, "%s", peer->failure_text.text);
}

shk_status_t shk_verbs_post(void *state, shk_fragment_t *fragment, shk_post_t *out,
                            shk_error_t *error) {
  shk_verbs_ep_t *ep = state;
  shk_verbs_peer_t *peer = ep->peers[fragment->peer];
  const bool is_short = fragment->length <= (fragment->on_gpu ? 0 : SHK_VERBS_SHORT_BYTES);
  *out = SHK_POST_NO_ROOM;
  if (peer->failure != SHK_OK) {
    return report_failure(peer, error);
  }
  if (is_short && fragment->receiving) {
    const shk_verbs_unexpected_t *early = take_unexpected(ep, &peer->early_data, fragment->tag);
    if (early != NULL) {
      deliver(ep, fragment, &early->message, early->length);
    } else {
      append(&peer->short_receives, fragment);
    }
    *out = SHK_POST_STARTED;
    return SHK_OK;
  }
  if (peer->state != SHK_VERBS_READY) {
    shk_verbs_connect(ep, peer);
    return SHK_OK;
  }
  ep->wait_reason.text[0] = '\0';
  return post_connected(ep, peer, fragment, is_short, out, error);
}

static shk_status_t refuse_message(shk_error_t *error) {
  return SHK_FAIL(error, SHK_ERR_CORRUPT, "a message's header arrived wrong");
}

static shk_status_t match_message(shk_verbs_ep_t *ep, shk_verbs_peer_t *peer,
                                  const shk_verbs_message_t *message, size_t length,
                                  shk_error_t *error) {
  if (message->kind == SHK_VERBS_DATA) {
    shk_fragment_t *fragment = take(&peer->short_receives, BY_TAG, message->tag);
    if (fragment == NULL) {
      return keep_unexpected(ep, &peer->early_data, message, length, error);
    }
    deliver(ep, fragment, message, length);
    return SHK_OK;
  }
  if (message->kind != SHK_VERBS_CLEAR_TO_SEND || length != sizeof message->body.target ||
      message->body.target.path >= peer->address.paths) {
    return refuse_message(error);
  }
  SHK_TRY(keep_unexpected(ep, &peer->targets, message, length, error));
  return start_writes(ep, peer, error);
}

static shk_status_t on_message(shk_verbs_ep_t *ep, shk_verbs_peer_t *peer, uint32_t slot,
                               uint32_t length, shk_error_t *error) {
  const shk_verbs_message_t *message = (shk_verbs_message_t *)peer->slots->addr + slot;
  if (length < HEADER_BYTES || message->credits > SHK_VERBS_CREDITS - peer->credits) {
    return refuse_message(error);
  }
  peer->state = SHK_VERBS_READY; /* its last handshake may have been lost */
  peer->credits += message->credits;
  if (message->kind != SHK_VERBS_CREDITS_ONLY) {
    SHK_TRY(match_message(ep, peer, message, length - HEADER_BYTES, error));
    peer->credits_owed++;
  }
  SHK_TRY(shk_verbs_post_message_receive(peer, slot, error));
  return return_credits(ep, peer, error);
}

/* A write's completion goes to the host's memory, and may overtake its data on the way to a GPU. A
 * read from the GPU cannot, so once that has come back, the data is there. */
static shk_status_t flush_next(const shk_verbs_ep_t *ep, shk_error_t *error) {
  const shk_fragment_t *fragment = ep->flushing.first;
  if (fragment == NULL) {
    return SHK_OK;
  }
  const struct ibv_mr *region = fragment->registration;
  struct ibv_sge span = {(uintptr_t)ep->flush_slot->addr, 1, ep->flush_slot->lkey};
  struct ibv_send_wr work = {.wr_id = shk_verbs_work_id(SHK_VERBS_FLUSHED, 0, 0),
                             .sg_list = &span,
                             .num_sge = 1,
                             .opcode = IBV_WR_RDMA_READ,
                             .send_flags = IBV_SEND_SIGNALED,
                             .wr.rdma = {(uintptr_t)fragment->data, region->rkey}};
  return shk_verbs_post_send(ep->flush_qp, &work, error);
}

static shk_status_t on_write_received(shk_verbs_ep_t *ep, shk_verbs_peer_t *peer, uint32_t path,
                                      uint32_t immediate, shk_error_t *error) {
  if ((immediate & WRONG_LENGTH) != 0) {
    return SHK_FAIL(error, SHK_ERR_CORRUPT, "a message was not of the expected length");
  }
  shk_fragment_t *fragment = take(&peer->long_receives, BY_ID, immediate);
  if (fragment == NULL) {
    return refuse_message(error);
  }
  progress_of(fragment)->arrived = fragment->length;
  append(fragment->on_gpu ? &ep->flushing : &ep->finished, fragment);
  SHK_TRY(shk_verbs_post_write_receive(peer, path, error));
  return ep->flushing.first == fragment ? flush_next(ep, error) : SHK_OK;
}

static shk_status_t on_write_sent(shk_verbs_ep_t *ep, shk_verbs_peer_t *peer, uint32_t id,
                                  shk_error_t *error) {
  shk_fragment_t *fragment = take(&peer->writing, BY_ID, id);
  if (fragment != NULL) {
    peer->writes[progress_of(fragment)->path]--;
    append(&ep->finished, fragment);
  }
  return start_writes(ep, peer, error);
}

static shk_status_t describe_completion(const shk_verbs_ep_t *ep, const struct ibv_wc *done,
                                        const char *what, shk_error_t *error) {
  return SHK_FAIL(error, SHK_ERR_PEER, "%s failed: %s (status %d, vendor error 0x%x)", what,
                  ep->nic.library->ibv_wc_status_str(done->status), (int)done->status,
                  done->vendor_err);
}

static shk_status_t on_peer_completion(shk_verbs_ep_t *ep, shk_verbs_peer_t *peer,
                                       shk_verbs_work_t work, const struct ibv_wc *done,
                                       shk_error_t *error) {
  const uint32_t detail = (uint32_t)done->wr_id;
  if (done->status != IBV_WC_SUCCESS) {
    return describe_completion(ep, done, "a transfer", error);
  }
  switch (work) {
    case SHK_VERBS_MESSAGE_RECEIVED:
      return on_message(ep, peer, detail, done->byte_len, error);
    case SHK_VERBS_MESSAGE_SENT:
      peer->confirmed = detail;
      return return_credits(ep, peer, error);
    case SHK_VERBS_WRITE_RECEIVED:
      return on_write_received(ep, peer, detail, be32toh(done->imm_data), error);
    default:
      return on_write_sent(ep, peer, detail, error);
  }
}

static shk_status_t on_own_completion(shk_verbs_ep_t *ep, shk_verbs_work_t work,
                                      const struct ibv_wc *done, shk_error_t *error) {
  if (done->status != IBV_WC_SUCCESS) {
    return describe_completion(
        ep, done, work == SHK_VERBS_FLUSHED ? "reading the GPU's memory" : "connecting", error);
  }
  if (work == SHK_VERBS_HANDSHAKE_RECEIVED) {
    return shk_verbs_handshake_received(ep, (uint32_t)done->wr_id, done->byte_len, error);
  }
  if (work == SHK_VERBS_HANDSHAKE_SENT) {
    ep->handshakes_confirmed++;
    return SHK_OK;
  }
  shk_fragment_t *fragment = take(&ep->flushing, FIRST, 0);
  if (fragment != NULL) {
    append(&ep->finished, fragment);
  }
  return flush_next(ep, error);
}

static shk_status_t on_completion(shk_verbs_ep_t *ep, const struct ibv_wc *done,
                                  shk_error_t *error) {
  const shk_verbs_work_t work = (shk_verbs_work_t)(done->wr_id >> 56U);
  if (work < SHK_VERBS_MESSAGE_RECEIVED || work == SHK_VERBS_FLUSHED) {
    return on_own_completion(ep, work, done, error);
  }
  shk_verbs_peer_t *peer = ep->peers[(done->wr_id >> 32U) & PEER_MASK];
  if (peer->failure == SHK_OK) {
    peer->failure = on_peer_completion(ep, peer, work, done, &peer->failure_text);
    ep->has_failed_peer = ep->has_failed_peer || peer->failure != SHK_OK;
  }
  return SHK_OK;
}

/* The last message to a past peer may fail much later. Only a peer with transfers in flight may
 * fail the wait. */
static shk_status_t check_awaited_peers(const shk_verbs_ep_t *ep, shk_error_t *error) {
  for (uint32_t i = 0; ep->has_failed_peer && i < ep->peer_count; i++) {
    const shk_verbs_peer_t *peer = ep->peers[i];
    if (peer->failure != SHK_OK &&
        (peer->short_receives.first != NULL || peer->long_receives.first != NULL ||
         peer->long_sends.first != NULL || peer->writing.first != NULL)) {
      return report_failure(peer, error);
    }
  }
  return SHK_OK;
}

/* Arming misses what has completed already, so the caller polls once more before it sleeps. */
static shk_status_t arm_or_sleep(shk_verbs_ep_t *ep, int sleep_ms, shk_error_t *error) {
  if (!ep->is_armed) {
    ep->is_armed = true;
    return shk_verbs_check("ibv_req_notify_cq", ibv_req_notify_cq(ep->nic.completions, 0), error);
  }
  struct pollfd channel = {.fd = ep->nic.channel->fd, .events = POLLIN};
  struct ibv_cq *queue = NULL;
  void *context = NULL;
  if (poll(&channel, 1, sleep_ms) > 0 &&
      ep->nic.library->ibv_get_cq_event(ep->nic.channel, &queue, &context) == 0) {
    ep->nic.library->ibv_ack_cq_events(queue, 1);
    ep->is_armed = false;
  }
  return SHK_OK;
}

shk_status_t shk_verbs_poll(void *state, int sleep_ms, shk_completions_t *out, shk_error_t *error) {
  shk_verbs_ep_t *ep = state;
  struct ibv_wc done[SHK_COMPLETION_BATCH];
  int count = ibv_poll_cq(ep->nic.completions, SHK_COMPLETION_BATCH, done);
  if (count == 0 && sleep_ms > 0 && ep->finished.first == NULL) {
    SHK_TRY(arm_or_sleep(ep, sleep_ms, error));
    count = ibv_poll_cq(ep->nic.completions, SHK_COMPLETION_BATCH, done);
  }
  if (count < 0) {
    return SHK_FAIL(error, SHK_ERR_SYSTEM, "ibv_poll_cq failed");
  }
  for (int i = 0; i < count; i++) {
    SHK_TRY(on_completion(ep, &done[i], error));
  }
  shk_fragment_t *fragment = NULL;
  while (out->count < SHK_COMPLETION_BATCH && (fragment = take(&ep->finished, FIRST, 0)) != NULL) {
    out->fragments[out->count] = fragment;
    out->lengths[out->count++] = fragment->receiving ? progress_of(fragment)->arrived : 0;
  }
  return check_awaited_peers(ep, error);
}
