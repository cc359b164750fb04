/* A rank's way in: finding the coordinator, and being admitted. */
#ifndef TRANSPORT_CONTROL_DIAL_H
#define TRANSPORT_CONTROL_DIAL_H

#include "transport/control/channel.h"
#include "transport/control/invitation.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_channel_t channel;
  int64_t silence_ns; /* a coordinator that says nothing for this long is gone */
} shk_admission_t;

/* Tries each host of the invitation in turn until the deadline, since the coordinator may start
 * later than the rank. The hello's token is taken from the invitation. SHK_ERR_INVALID if the
 * coordinator refuses the rank, or keeps hanging up on its token. */
shk_status_t shk_dial(const shk_invitation_t *invitation, const shk_hello_t *hello,
                      int64_t deadline_ns, shk_admission_t *out, shk_error_t *error);

SHK_END_DECLS

#endif
