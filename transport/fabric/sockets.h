/* Cutting a TCP endpoint's connections.
 *
 * Closing a socket is not enough: the kernel goes on sending the megabytes that it holds, and on a
 * slow link that spoils the next measurement. libfabric has no call for this. */
#ifndef TRANSPORT_FABRIC_SOCKETS_H
#define TRANSPORT_FABRIC_SOCKETS_H

#include "transport/transport.h"

SHK_BEGIN_DECLS

/* Resets this process's connections that were accepted at `own` or made to one of `peers`, which
 * all hold socket addresses. The descriptors stay open, for their owner to close. */
void shk_sockets_reset(const shk_address_t *own, const shk_address_t *peers, size_t peer_count);

SHK_END_DECLS

#endif
