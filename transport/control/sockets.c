#include "transport/control/sockets.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC, OTHER_FILES = 64, BACKLOG = 65535 };

typedef union {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
} address_t;

/* Each option here only helps, so a refusal is no failure. */
static void set_option(int socket, int level, int option, int value) {
  (void)setsockopt(socket, level, option, &value, sizeof value);
}

static void close_keeping_errno(int socket) {
  const int cause = errno;
  (void)close(socket);
  errno = cause;
}

static int listen_at(address_t *address, socklen_t length) {
  const int listener = socket(address->any.sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
  if (listener < 0) {
    return -1;
  }
  set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1);
  if (address->any.sa_family == AF_INET6) {
    set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  }
  if (bind(listener, &address->any, length) != 0 || listen(listener, BACKLOG) != 0 ||
      getsockname(listener, &address->any, &length) != 0) {
    close_keeping_errno(listener);
    return -1;
  }
  return listener;
}

shk_status_t shk_socket_listen(bool loopback_only, uint16_t *port, int *out, shk_error_t *error) {
  address_t address = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(*port)}};
  *out = loopback_only ? -1 : listen_at(&address, sizeof address.v6);
  if (*out >= 0) {
    *port = ntohs(address.v6.sin6_port);
    return SHK_OK;
  }
  address.v4 = (struct sockaddr_in){
      .sin_family = AF_INET,
      .sin_port = htons(*port),
      .sin_addr.s_addr = htonl(loopback_only ? INADDR_LOOPBACK : INADDR_ANY),
  };
  *out = listen_at(&address, sizeof address.v4);
  if (*out < 0) {
    return *port == 0 ? SHK_FAIL_ERRNO(error, "cannot listen on any port")
                      : SHK_FAIL_ERRNO(error, "cannot listen on port %u", *port);
  }
  *port = ntohs(address.v4.sin_port);
  return SHK_OK;
}

int shk_socket_accept(int listener) {
  address_t peer = {.v6 = {0}};
  socklen_t length = sizeof peer;
  const int accepted = accept4(listener, &peer.any, &length, SOCKET_FLAGS);
  if (accepted >= 0) {
    set_option(accepted, IPPROTO_TCP, TCP_NODELAY, 1);
  }
  return accepted;
}

shk_status_t shk_socket_start_connect(const struct sockaddr *address, socklen_t length, int *out,
                                      shk_error_t *error) {
  const int connecting = socket(address->sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
  if (connecting < 0) {
    return SHK_FAIL_ERRNO(error, "cannot make a socket");
  }
  if (connect(connecting, address, length) != 0 && errno != EINPROGRESS) {
    close_keeping_errno(connecting);
    return SHK_FAIL_ERRNO(error, "cannot connect");
  }
  set_option(connecting, IPPROTO_TCP, TCP_NODELAY, 1);
  *out = connecting;
  return SHK_OK;
}

shk_status_t shk_socket_finish_connect(int socket, shk_error_t *error) {
  int cause = 0;
  socklen_t length = sizeof cause;
  if (getsockopt(socket, SOL_SOCKET, SO_ERROR, &cause, &length) == 0) {
    errno = cause;
  }
  return errno == 0 ? SHK_OK : SHK_FAIL_ERRNO(error, "cannot connect");
}

static void describe_end(int socket, bool is_peer, char *text, size_t size) {
  address_t address = {.v6 = {0}};
  socklen_t length = sizeof address;
  const int failed = is_peer ? getpeername(socket, &address.any, &length)
                             : getsockname(socket, &address.any, &length);
  if (failed != 0 ||
      getnameinfo(&address.any, length, text, (socklen_t)size, NULL, 0, NI_NUMERICHOST) != 0) {
    text[0] = '\0';
  }
}

void shk_socket_local_address(int socket, char *text, size_t size) {
  describe_end(socket, false, text, size);
}

void shk_socket_peer_address(int socket, char *text, size_t size) {
  describe_end(socket, true, text, size);
}

shk_status_t shk_socket_reserve(size_t count, shk_error_t *error) {
  struct rlimit limit = {0};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) {
    return SHK_FAIL_ERRNO(error, "cannot read the limit on open files");
  }
  const rlim_t needed = count + OTHER_FILES;
  if (limit.rlim_max < needed) {
    return SHK_FAIL(error, SHK_ERR_SYSTEM,
                    "this run needs %ju open files, and the hard limit (ulimit -Hn) is %ju; raise "
                    "it, or test fewer nodes at a time",
                    (uintmax_t)needed, (uintmax_t)limit.rlim_max);
  }
  /* Launchers take files too, so leave them room where the hard limit allows. */
  const rlim_t wanted = SHK_MIN(limit.rlim_max, 4 * needed);
  limit.rlim_cur = SHK_MAX(limit.rlim_cur, wanted);
  return setrlimit(RLIMIT_NOFILE, &limit) == 0
             ? SHK_OK
             : SHK_FAIL_ERRNO(error, "cannot raise the limit on open files");
}
