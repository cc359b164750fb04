/* Bandwidth in one direction, timed by the receiver, since a finished send may have got no further
 * than a buffer. The receiver asks for ever longer streams until they take the request's time. */
#ifndef TRANSPORT_CHECKS_PINGPONG_STREAM_H
#define TRANSPORT_CHECKS_PINGPONG_STREAM_H

#include "transport/checks/pingpong/meeting.h"

SHK_BEGIN_DECLS

enum { SHK_STREAM_ROOM = 9 << 20 };

/* Measures, while the peer is in shk_stream_send(). */
shk_status_t shk_stream_receive(shk_meeting_t *meeting);
shk_status_t shk_stream_send(shk_meeting_t *meeting);

SHK_END_DECLS

#endif
