/* The inside of a verbs endpoint, shared by the files that open it, connect its peers and move its
 * data.
 *
 * Each peer has one RC queue pair for short messages, and one or more for RDMA WRITE. A short
 * transfer is copied into a message. For a long one, or one in a GPU's memory, the receiver sends a
 * message that says where to write, and on which queue pair. */
#ifndef TRANSPORT_VERBS_ENDPOINT_H
#define TRANSPORT_VERBS_ENDPOINT_H

#include "transport/verbs/memory.h"

SHK_BEGIN_DECLS

enum {
  SHK_VERBS_SHORT_BYTES = 1024,
  SHK_VERBS_SLOTS = 16,   /* of a message queue pair, each way */
  SHK_VERBS_CREDITS = 14, /* the other two slots are for messages that only return credits */
  SHK_VERBS_WRITES = 8,   /* in flight on one queue pair */
  SHK_VERBS_WRITE_RECEIVES = 16,
  SHK_VERBS_HANDSHAKE_SLOTS = 32, /* each way */
  SHK_VERBS_HANDSHAKE_BYTES = 192,
};

typedef enum {
  SHK_VERBS_DATA,          /* the payload follows */
  SHK_VERBS_CLEAR_TO_SEND, /* a shk_verbs_target_t follows */
  SHK_VERBS_CREDITS_ONLY,
} shk_verbs_message_kind_t;

/* Where the receiver wants a long transfer. */
typedef struct {
  uint64_t address;
  uint32_t key;
  uint32_t length;
  uint32_t id; /* comes back as the write's immediate data */
  uint32_t path;
} shk_verbs_target_t;

typedef struct {
  uint64_t tag;
  uint32_t kind;    /* shk_verbs_message_kind_t */
  uint32_t credits; /* slots that the sender has made free again */
  union {
    uint8_t payload[SHK_VERBS_SHORT_BYTES];
    shk_verbs_target_t target;
  } body;
} shk_verbs_message_t;

/* A message that arrived before the transfer that it belongs to was posted. */
typedef struct shk_verbs_unexpected {
  struct shk_verbs_unexpected *next;
  size_t length; /* of its body */
  shk_verbs_message_t message;
} shk_verbs_unexpected_t;

typedef struct {
  shk_verbs_unexpected_t *first;
  shk_verbs_unexpected_t *last;
} shk_verbs_unexpected_list_t;

typedef struct {
  shk_fragment_t *first;
  shk_fragment_t *last;
} shk_verbs_fragments_t;

typedef struct {
  uint64_t id; /* random, so that nothing meant for an earlier endpoint is taken */
  shk_verbs_location_t location;
  uint32_t handshake_qp;
  uint32_t paths;
} shk_verbs_address_t;

typedef enum {
  SHK_VERBS_UNCONNECTED,
  SHK_VERBS_CREATED,   /* our queue pairs exist */
  SHK_VERBS_CONNECTED, /* and are connected to the peer's */
  SHK_VERBS_READY,     /* and the peer's to ours, so we may send */
} shk_verbs_state_t;

typedef struct {
  shk_verbs_address_t address;
  uint32_t index;
  shk_verbs_state_t state;
  struct ibv_ah *route;
  int64_t next_request_ns;
  struct ibv_qp *qps[1 + SHK_MAX_PATHS]; /* for messages, then one for each path */
  struct ibv_mr *slots;                  /* those for receiving, then those for sending */

  uint32_t credits;
  uint32_t credits_owed;
  uint32_t sent;      /* messages */
  uint32_t confirmed; /* of those, by completions */
  uint32_t last_id;
  uint32_t writes[SHK_MAX_PATHS]; /* in flight */

  shk_verbs_fragments_t short_receives;
  shk_verbs_fragments_t long_receives;
  shk_verbs_fragments_t long_sends; /* that have no target yet */
  shk_verbs_fragments_t writing;
  shk_verbs_unexpected_list_t early_data;
  shk_verbs_unexpected_list_t targets;

  shk_status_t failure; /* the first; it concerns only this peer's transfers */
  shk_error_t failure_text;
} shk_verbs_peer_t;

typedef struct {
  shk_verbs_nic_t nic;
  shk_verbs_address_t address;
  uint32_t inline_bytes;
  bool is_armed; /* the next completion wakes a sleep */

  shk_verbs_peer_t **peers;
  uint32_t peer_count;
  bool has_failed_peer;
  uint32_t most_peers; /* that the completion queue has room for */

  struct ibv_qp *handshake_qp;
  struct ibv_mr *handshake_slots; /* those for receiving, then those for sending */
  uint32_t handshakes_sent;
  uint32_t handshakes_confirmed;
  shk_error_t wait_reason; /* why the last post had to wait for a connection, or "" */

  struct ibv_qp *flush_qp; /* connected to itself; NULL until a GPU's memory is registered */
  struct ibv_mr *flush_slot;
  shk_verbs_fragments_t flushing;

  shk_verbs_fragments_t finished;
  shk_verbs_unexpected_t *spare_messages;
} shk_verbs_ep_t;

typedef enum {
  SHK_VERBS_HANDSHAKE_RECEIVED, /* the detail is its slot */
  SHK_VERBS_HANDSHAKE_SENT,
  SHK_VERBS_MESSAGE_RECEIVED, /* its slot */
  SHK_VERBS_MESSAGE_SENT,     /* the peer's `sent` after it */
  SHK_VERBS_WRITE_RECEIVED,   /* its path */
  SHK_VERBS_WRITE_SENT,       /* its target's id */
  SHK_VERBS_FLUSHED,
} shk_verbs_work_t;

/* A failed completion keeps only its work request's id, so that says everything. */
static inline uint64_t shk_verbs_work_id(shk_verbs_work_t work, uint32_t peer, uint32_t detail) {
  return ((uint64_t)work << 56U) | ((uint64_t)peer << 32U) | detail;
}

static inline shk_status_t shk_verbs_post_message_receive(const shk_verbs_peer_t *peer,
                                                          uint32_t slot, shk_error_t *error) {
  return shk_verbs_post_receive(
      peer->qps[0], shk_verbs_work_id(SHK_VERBS_MESSAGE_RECEIVED, peer->index, slot), peer->slots,
      slot * sizeof(shk_verbs_message_t), sizeof(shk_verbs_message_t), error);
}

static inline shk_status_t shk_verbs_post_write_receive(const shk_verbs_peer_t *peer, uint32_t path,
                                                        shk_error_t *error) {
  return shk_verbs_post_receive(peer->qps[1 + path],
                                shk_verbs_work_id(SHK_VERBS_WRITE_RECEIVED, peer->index, path),
                                NULL, 0, 0, error);
}

/* connect.c */
shk_status_t shk_verbs_handshake_open(shk_verbs_ep_t *ep, shk_error_t *error);
shk_status_t shk_verbs_handshake_received(shk_verbs_ep_t *ep, uint32_t slot, uint32_t length,
                                          shk_error_t *error);

/* Takes the next step towards SHK_VERBS_READY. Call it until the peer is ready or has failed. */
void shk_verbs_connect(shk_verbs_ep_t *ep, shk_verbs_peer_t *peer);

/* messages.c: see shk_backend_t. */
shk_status_t shk_verbs_post(void *state, shk_fragment_t *fragment, shk_post_t *out,
                            shk_error_t *error);
shk_status_t shk_verbs_poll(void *state, int sleep_ms, shk_completions_t *out, shk_error_t *error);

SHK_END_DECLS

#endif
