/* A few UDP packets of an exact size, sent through a chosen NIC, and where they arrive. TCP and
 * RoCE hide both. Only for rails with an IPv4 address; it needs no privilege. */
#ifndef TRANSPORT_CHECKS_DATAGRAMS_DATAGRAMS_H
#define TRANSPORT_CHECKS_DATAGRAMS_DATAGRAMS_H

#include "transport/transport.h"

SHK_BEGIN_DECLS

enum { SHK_SMALLEST_PACKET = 68, SHK_LARGEST_PACKET = 65535 }; /* as IPv4 has them */

typedef enum {
  SHK_DATAGRAMS_OPEN,
  SHK_DATAGRAMS_SEND,
  SHK_DATAGRAMS_COLLECT,
  SHK_DATAGRAMS_CLOSE,
  SHK_DATAGRAMS_ACTION_COUNT,
} shk_datagrams_action_t;

typedef struct {
  shk_datagrams_action_t action;
  uint64_t rails; /* a bit for each of the rank's own that takes part */
  uint64_t key;   /* the same for a send and its collection, and different for each such pair */
  /* With an address, some packets of `bytes` go there, followed by small ones. With "", small ones
   * are broadcast through each rail. */
  char destination[SHK_RAIL_ADDRESS_SIZE];
  uint32_t port;
  uint32_t bytes;  /* of a whole IP packet */
  int64_t wait_ns; /* the longest that a collection takes */
} shk_datagrams_request_t;

typedef struct {
  uint32_t port; /* on opening */
  uint32_t mtu;  /* on opening: of the first of the rails */
  bool has_large;
  bool has_small;
  /* For each of the sender's rails, a bit for each of the collector's by which its broadcast came.
   */
  uint64_t arrivals[SHK_MAX_RAILS];
} shk_datagrams_result_t;

/* Start from {0}. */
typedef struct {
  bool is_open;
  int socket;
} shk_datagrams_t;

/* SHK_ERR_UNAVAILABLE if one of the rails has no IPv4 address. */
shk_status_t shk_datagrams_run(shk_datagrams_t *datagrams, const shk_transport_info_t *info,
                               const shk_datagrams_request_t *request,
                               shk_datagrams_result_t *result, shk_error_t *error);
void shk_datagrams_close(shk_datagrams_t *datagrams);

void shk_datagrams_request_codec(shk_wire_t *wire, void *message);
void shk_datagrams_result_codec(shk_wire_t *wire, void *message);

SHK_END_DECLS

#endif
