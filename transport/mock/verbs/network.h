/* The part of the double that plays the NIC and the cables.
 *
 * Each queue pair has a datagram socket, named by its number. A thread answers packets and sends
 * what is due, whatever the program is doing. An RC queue pair has one packet in flight. Where a
 * real responder would drop a packet in silence, this one says so: only that answer, or a socket
 * that is gone, uses up a retry, so a busy machine cannot make a peer seem dead. */
#ifndef TRANSPORT_MOCK_VERBS_NETWORK_H
#define TRANSPORT_MOCK_VERBS_NETWORK_H

#include "transport/mock/verbs/double.h"

enum { PACKET_BYTES = 1 << 16 };

typedef enum { REQUEST, ACCEPTED, DROPPED, NOT_READY, TOO_LONG, NO_ACCESS } packet_kind_t;

typedef struct {
  packet_kind_t kind;
  route_t route;
  enum ibv_qp_type type;
  enum ibv_wr_opcode opcode;
  enum ibv_mtu mtu;
  uint32_t source_qp, psn, qkey, immediate;
  struct ibv_sge remote;  /* the whole message's length and, for RDMA, its address and rkey */
  uint32_t offset, bytes; /* of this packet's part */
  uint8_t rnr_timer;
  bool is_solicited;
  char data[PACKET_BYTES];
} packet_t;

/* network.c */

void shk_ibv_start_network(void);

/* Handles one packet or timer, if there is one in that time. Call it without the lock. */
bool shk_ibv_serve(int wait_ms);

/* Gives the queue pair its number and its socket. */
void shk_ibv_attach(qp_t *qp);
void shk_ibv_detach(const qp_t *qp);

/* With the first `data_bytes` of its data. Returns 0 or an errno. */
int shk_ibv_send_packet(const qp_t *from, uint32_t to, const packet_t *packet, size_t data_bytes);
bool shk_ibv_qp_exists(uint32_t number);

/* Has shk_ibv_transmit() called for every queue pair by then. */
void shk_ibv_wake_at(int64_t time_ns);

/* requester.c */

void shk_ibv_transmit(qp_t *qp);
void shk_ibv_take_reply(qp_t *qp, packet_t *reply);

/* responder.c */

void shk_ibv_respond(qp_t *qp, packet_t *request);

#endif
