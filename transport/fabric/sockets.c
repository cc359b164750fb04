#include "transport/fabric/sockets.h"

#include <dirent.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

typedef union {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
} socket_address_t;

static bool is_same(const socket_address_t *a, const shk_address_t *address) {
  socket_address_t b = {.v6 = {0}};
  memcpy(&b, address->bytes, SHK_MIN(sizeof b, address->length));
  if (a->any.sa_family != b.any.sa_family) {
    return false;
  }
  if (b.any.sa_family == AF_INET) {
    return a->v4.sin_port == b.v4.sin_port && a->v4.sin_addr.s_addr == b.v4.sin_addr.s_addr;
  }
  return b.any.sa_family == AF_INET6 && a->v6.sin6_port == b.v6.sin6_port &&
         memcmp(a->v6.sin6_addr.s6_addr, b.v6.sin6_addr.s6_addr, sizeof b.v6.sin6_addr) == 0;
}

static bool belongs(int descriptor, const shk_address_t *own, const shk_address_t *peers,
                    size_t peer_count) {
  socket_address_t local = {.v6 = {0}};
  socket_address_t remote = {.v6 = {0}};
  socklen_t local_size = sizeof local;
  socklen_t remote_size = sizeof remote;
  if (getpeername(descriptor, &remote.any, &remote_size) != 0 ||
      getsockname(descriptor, &local.any, &local_size) != 0) {
    return false;
  }
  for (size_t i = 0; i < peer_count; i++) {
    if (is_same(&remote, &peers[i])) {
      return true;
    }
  }
  return is_same(&local, own);
}

void shk_sockets_reset(const shk_address_t *own, const shk_address_t *peers, size_t peer_count) {
  DIR *listing = opendir("/proc/self/fd");
  if (listing == NULL) {
    return;
  }
  for (const struct dirent *entry = readdir(listing); entry != NULL; entry = readdir(listing)) {
    const int descriptor = (int)strtol(entry->d_name, NULL, 10);
    if (entry->d_name[0] != '.' && belongs(descriptor, own, peers, peer_count)) {
      /* See connect(2): this dissolves the connection and drops what is queued. */
      const struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
      (void)connect(descriptor, &nowhere, sizeof nowhere);
      /* This fails, but still makes the socket readable, as a reset by the peer would. */
      (void)shutdown(descriptor, SHUT_RDWR);
    }
  }
  (void)closedir(listing);
}
