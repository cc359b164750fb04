/* The TCP sockets that control connections are made of. None blocks or outlives an exec. */
#ifndef TRANSPORT_CONTROL_SOCKETS_H
#define TRANSPORT_CONTROL_SOCKETS_H

#include <netdb.h>

#include "core/base/status.h"

SHK_BEGIN_DECLS

/* Listens on every address, IPv6 too where there is any, or on 127.0.0.1 alone. *port may be 0 for
 * any, and is set to the one taken. */
shk_status_t shk_socket_listen(bool loopback_only, uint16_t *port, int *out, shk_error_t *error);

/* -1 when nobody is waiting, or on failure; errno tells which. */
int shk_socket_accept(int listener);

/* Once the socket can be written to, the second tells how its connecting ended. */
shk_status_t shk_socket_start_connect(const struct sockaddr *address, socklen_t length, int *out,
                                      shk_error_t *error);
shk_status_t shk_socket_finish_connect(int socket, shk_error_t *error);

/* The address of this end or the other, as text; "" if it has none. */
void shk_socket_local_address(int socket, char *text, size_t size);
void shk_socket_peer_address(int socket, char *text, size_t size);

/* Lets this process hold at least that many more sockets. */
shk_status_t shk_socket_reserve(size_t count, shk_error_t *error);

SHK_END_DECLS

#endif
