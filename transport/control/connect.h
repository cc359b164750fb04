/* How a rank finds the coordinator and joins it. */
#ifndef TRANSPORT_CONTROL_CONNECT_H
#define TRANSPORT_CONTROL_CONNECT_H

#include "transport/control/channel.h"
#include "transport/control/contact.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_channel_t channel;
  int64_t silence_ns; /* a coordinator that says nothing for this long is gone */
} shk_control_connection_t;

/* Tries the contact's hosts until the deadline, since the coordinator may start later than the
 * rank. `on_delay` may be NULL; it is called once if the rank has not joined after a second.
 * SHK_ERR_CORRUPT if the coordinator has another token. SHK_ERR_INVALID if it refuses the rank, as
 * it does one that reports a failure, or if what answers is not proven to be the coordinator. */
shk_status_t shk_control_connect(const shk_contact_t *contact, const shk_hello_t *hello,
                                 int64_t deadline_ns, void (*on_delay)(const shk_hello_t *hello),
                                 shk_control_connection_t *out, shk_error_t *error);

SHK_END_DECLS

#endif
