/* Connecting two endpoints' RC queue pairs when they first have something to exchange.
 *
 * An endpoint's address names one UD queue pair, over which the two swap their RC queue pairs'
 * numbers. So an address is the same for every peer, a ring of thousands connects only neighbours,
 * and no RC packet is sent before the other end can take it. Either end may begin, and repeats its
 * request until it is answered. */
#include <string.h>

#include "core/base/clock.h"
#include "transport/verbs/endpoint.h"

enum { GRH_BYTES = 40, PSN_MASK = 0xffffff, MOST_INLINE_BYTES = 220 };

#define REPEAT_NS (50 * SHK_MILLISECOND)

typedef struct {
  uint64_t from;
  uint64_t to;
  uint32_t state; /* the sender's shk_verbs_state_t */
  uint32_t qps[1 + SHK_MAX_PATHS];
} handshake_t;

_Static_assert(GRH_BYTES + sizeof(handshake_t) <= SHK_VERBS_HANDSHAKE_BYTES, "it fits a slot");

static shk_status_t post_handshake_receive(const shk_verbs_ep_t *ep, uint32_t slot,
                                           shk_error_t *error) {
  return shk_verbs_post_receive(ep->handshake_qp,
                                shk_verbs_work_id(SHK_VERBS_HANDSHAKE_RECEIVED, 0, slot),
                                ep->handshake_slots, (size_t)slot * SHK_VERBS_HANDSHAKE_BYTES,
                                SHK_VERBS_HANDSHAKE_BYTES, error);
}

shk_status_t shk_verbs_handshake_open(shk_verbs_ep_t *ep, shk_error_t *error) {
  shk_verbs_queue_sizes_t sizes = {.type = IBV_QPT_UD,
                                   .sends = SHK_VERBS_HANDSHAKE_SLOTS,
                                   .receives = SHK_VERBS_HANDSHAKE_SLOTS};
  SHK_TRY(shk_verbs_qp_create(&ep->nic, &sizes, &ep->handshake_qp, error));
  SHK_TRY(shk_verbs_slots_create(&ep->nic,
                                 (size_t)2 * SHK_VERBS_HANDSHAKE_SLOTS * SHK_VERBS_HANDSHAKE_BYTES,
                                 &ep->handshake_slots, error));
  for (uint32_t slot = 0; slot < SHK_VERBS_HANDSHAKE_SLOTS; slot++) {
    SHK_TRY(post_handshake_receive(ep, slot, error));
  }
  ep->address.handshake_qp = ep->handshake_qp->qp_num;
  ep->inline_bytes = MOST_INLINE_BYTES;
  return SHK_OK;
}

static shk_status_t post_first_receives(const shk_verbs_peer_t *peer, shk_error_t *error) {
  for (uint32_t slot = 0; slot < SHK_VERBS_SLOTS; slot++) {
    SHK_TRY(shk_verbs_post_message_receive(peer, slot, error));
  }
  for (uint32_t i = 0; i < peer->address.paths * SHK_VERBS_WRITE_RECEIVES; i++) {
    SHK_TRY(shk_verbs_post_write_receive(peer, i / SHK_VERBS_WRITE_RECEIVES, error));
  }
  return SHK_OK;
}

static shk_status_t create_queue_pairs(shk_verbs_ep_t *ep, shk_verbs_peer_t *peer,
                                       shk_error_t *error) {
  SHK_TRY(shk_verbs_slots_create(&ep->nic, sizeof(shk_verbs_message_t) * 2 * SHK_VERBS_SLOTS,
                                 &peer->slots, error));
  shk_verbs_queue_sizes_t sizes = {IBV_QPT_RC, SHK_VERBS_SLOTS, SHK_VERBS_SLOTS, ep->inline_bytes};
  SHK_TRY(shk_verbs_qp_create(&ep->nic, &sizes, &peer->qps[0], error));
  ep->inline_bytes = sizes.inline_bytes;
  sizes = (shk_verbs_queue_sizes_t){IBV_QPT_RC, SHK_VERBS_WRITES, SHK_VERBS_WRITE_RECEIVES, 0};
  for (uint32_t path = 0; path < peer->address.paths; path++) {
    SHK_TRY(shk_verbs_qp_create(&ep->nic, &sizes, &peer->qps[1 + path], error));
  }
  return post_first_receives(peer, error);
}

/* On RoCE the kernel first looks for the peer's MAC address. It gives up after a second, which a
 * busy healthy network can need, so that is only a reason to try again. */
static void prepare(shk_verbs_ep_t *ep, shk_verbs_peer_t *peer) {
  if (peer->state != SHK_VERBS_UNCONNECTED || peer->failure != SHK_OK) {
    return;
  }
  struct ibv_ah_attr route = shk_verbs_route(&ep->nic, &peer->address.location);
  peer->route = ep->nic.library->ibv_create_ah(ep->nic.domain, &route);
  if (peer->route == NULL) {
    shk_error_set_errno(&ep->wait_reason, "its address cannot be resolved");
    return;
  }
  peer->failure = create_queue_pairs(ep, peer, &peer->failure_text);
  peer->state = SHK_VERBS_CREATED;
}

/* If the send queue is full the handshake is dropped. The waiting end will repeat its request. */
static void send_handshake(shk_verbs_ep_t *ep, shk_verbs_peer_t *peer) {
  if (ep->handshakes_sent - ep->handshakes_confirmed == SHK_VERBS_HANDSHAKE_SLOTS) {
    return;
  }
  handshake_t handshake;
  memset(&handshake, 0, sizeof handshake);
  handshake.from = ep->address.id;
  handshake.to = peer->address.id;
  handshake.state = peer->state;
  for (uint32_t i = 0; i <= peer->address.paths; i++) {
    handshake.qps[i] = peer->qps[i]->qp_num;
  }
  const size_t slot =
      SHK_VERBS_HANDSHAKE_SLOTS + (ep->handshakes_sent++ % SHK_VERBS_HANDSHAKE_SLOTS);
  char *slot_start = (char *)ep->handshake_slots->addr + (slot * SHK_VERBS_HANDSHAKE_BYTES);
  memcpy(slot_start, &handshake, sizeof handshake);
  struct ibv_sge span = {(uintptr_t)slot_start, sizeof handshake, ep->handshake_slots->lkey};
  struct ibv_send_wr work = {.wr_id = shk_verbs_work_id(SHK_VERBS_HANDSHAKE_SENT, 0, 0),
                             .sg_list = &span,
                             .num_sge = 1,
                             .opcode = IBV_WR_SEND,
                             .send_flags = IBV_SEND_SIGNALED,
                             .wr.ud = {peer->route, peer->address.handshake_qp, SHK_VERBS_QKEY}};
  peer->failure = shk_verbs_post_send(ep->handshake_qp, &work, &peer->failure_text);
}

void shk_verbs_connect(shk_verbs_ep_t *ep, shk_verbs_peer_t *peer) {
  if (shk_clock_ns() < peer->next_request_ns) {
    return;
  }
  prepare(ep, peer);
  if (peer->state != SHK_VERBS_UNCONNECTED && peer->failure == SHK_OK) {
    shk_error_set(&ep->wait_reason, "it does not answer a connection request");
    send_handshake(ep, peer);
  }
  peer->next_request_ns = shk_clock_ns() + REPEAT_NS;
}

/* Each end's first packet sequence number comes from its random id. */
static shk_status_t connect_queue_pairs(const shk_verbs_ep_t *ep, const shk_verbs_peer_t *peer,
                                        const handshake_t *handshake, shk_error_t *error) {
  for (uint32_t i = 0; i <= peer->address.paths; i++) {
    const shk_verbs_remote_qp_t remote = {.location = &peer->address.location,
                                          .number = handshake->qps[i],
                                          .send_psn = ep->address.id & PSN_MASK,
                                          .receive_psn = peer->address.id & PSN_MASK};
    SHK_TRY(shk_verbs_qp_connect(&ep->nic, peer->qps[i], &remote, error));
  }
  return SHK_OK;
}

static void answer(shk_verbs_ep_t *ep, shk_verbs_peer_t *peer, const handshake_t *handshake) {
  prepare(ep, peer);
  if (peer->state == SHK_VERBS_CREATED && peer->failure == SHK_OK) {
    peer->failure = connect_queue_pairs(ep, peer, handshake, &peer->failure_text);
    peer->state = SHK_VERBS_CONNECTED;
  }
  if (peer->state == SHK_VERBS_UNCONNECTED || peer->failure != SHK_OK) {
    return;
  }
  if (handshake->state >= SHK_VERBS_CONNECTED) {
    peer->state = SHK_VERBS_READY;
  }
  if (handshake->state != SHK_VERBS_READY) {
    send_handshake(ep, peer);
  }
}

/* A request from an endpoint that is not a peer yet is dropped, and will be repeated. */
shk_status_t shk_verbs_handshake_received(shk_verbs_ep_t *ep, uint32_t slot, uint32_t length,
                                          shk_error_t *error) {
  handshake_t handshake;
  const char *slot_start =
      (char *)ep->handshake_slots->addr + ((size_t)slot * SHK_VERBS_HANDSHAKE_BYTES);
  memcpy(&handshake, slot_start + GRH_BYTES, sizeof handshake);
  SHK_TRY(post_handshake_receive(ep, slot, error));
  const bool is_ours = length == GRH_BYTES + sizeof handshake && handshake.to == ep->address.id;
  for (uint32_t i = 0; is_ours && i < ep->peer_count; i++) {
    if (ep->peers[i]->address.id == handshake.from) {
      answer(ep, ep->peers[i], &handshake);
      ep->has_failed_peer = ep->has_failed_peer || ep->peers[i]->failure != SHK_OK;
    }
  }
  return SHK_OK;
}
