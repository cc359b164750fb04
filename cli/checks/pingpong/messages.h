/* The replies of the pingpong steps. */
#ifndef CLI_CHECKS_PINGPONG_MESSAGES_H
#define CLI_CHECKS_PINGPONG_MESSAGES_H

#include "gpu/node/port_meter.h"
#include "transport/checks/pingpong/pingpong.h"

SHK_BEGIN_DECLS

/* To SHK_STEP_PINGPONG, whether or not the pair test failed. */
typedef struct {
  shk_pingpong_result_t result;
  bool has_port;
  shk_port_report_t port;
} shk_pair_reply_t;

/* To SHK_STEP_PORT. */
typedef struct {
  uint64_t identity;              /* as shk_port_meter_identity() */
  uint64_t rated_bits_per_second; /* 0 if the NIC is virtual, or does not say */
  shk_port_report_t port;
} shk_port_reply_t;

void shk_pair_reply_codec(shk_wire_t *wire, void *message);
void shk_port_reply_codec(shk_wire_t *wire, void *message);

SHK_END_DECLS

#endif
