#include "transport/mock/verbs/network.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/text.h"

static int events = -1;
static int timer = -1;
static int64_t timer_ns = INT64_MAX;

/* Through the folder's descriptor, since its path may be longer than a socket's address. */
static struct sockaddr_un address_of(uint32_t number) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  shk_format(address.sun_path, sizeof(address.sun_path), "/proc/self/fd/%d/qp%u",
             shk_ibv_fabric_folder(), number);
  return address;
}

static int open_socket(void) {
  const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  REQUIRE(fd >= 0, "out of file descriptors");
  return fd;
}

void shk_ibv_attach(qp_t *qp) {
  static uint32_t count;
  struct sockaddr_un address;
  int failure = 0;
  qp->socket = open_socket();
  do {
    /* Numbers 0 and 1 belong to the subnet manager, and the last one to multicast. */
    qp->qp.qp_num = 2 + ((uint32_t)getpid() * 4099 + count++) % (MAX_24_BITS - 2);
    address = address_of(qp->qp.qp_num);
    failure = bind(qp->socket, (struct sockaddr *)&address, sizeof(address)) == 0 ? 0 : errno;
  } while (failure == EADDRINUSE);
  struct epoll_event event = {.events = EPOLLIN, .data.u32 = qp->qp.qp_num};
  REQUIRE(failure == 0 && epoll_ctl(events, EPOLL_CTL_ADD, qp->socket, &event) == 0,
          "cannot make a socket in SHK_DOUBLE_FABRIC");
}

void shk_ibv_detach(const qp_t *qp) {
  const struct sockaddr_un address = address_of(qp->qp.qp_num);
  (void)unlink(address.sun_path);
  (void)epoll_ctl(events, EPOLL_CTL_DEL, qp->socket, NULL);
  (void)close(qp->socket);
}

int shk_ibv_send_packet(const qp_t *from, uint32_t to, const packet_t *packet, size_t data_bytes) {
  const struct sockaddr_un address = address_of(to);
  const ssize_t sent = sendto(from->socket, packet, offsetof(packet_t, data) + data_bytes,
                              MSG_NOSIGNAL, (const struct sockaddr *)&address, sizeof(address));
  return sent < 0 ? errno : 0;
}

bool shk_ibv_qp_exists(uint32_t number) {
  const struct sockaddr_un address = address_of(number);
  const int fd = open_socket();
  const bool exists = connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0;
  (void)close(fd);
  return exists;
}

void shk_ibv_wake_at(int64_t time_ns) {
  if (time_ns < timer_ns) {
    const int64_t left_ns = time_ns - shk_clock_ns();
    const int64_t wait_ns = SHK_MAX(left_ns, 1);
    const struct itimerspec when = {.it_value = {wait_ns / SHK_SECOND, wait_ns % SHK_SECOND}};
    timer_ns = time_ns;
    (void)timerfd_settime(timer, 0, &when, NULL);
  }
}

static void take_packet(qp_t *qp) {
  static packet_t packet;
  // codechecker_false_positive [unix.BlockInCriticalSection] the socket does not block
  if (qp == NULL || recv(qp->socket, &packet, sizeof(packet), MSG_DONTWAIT) <= 0) {
    return;
  }
  if (packet.kind == REQUEST) {
    shk_ibv_respond(qp, &packet);
  } else {
    shk_ibv_take_reply(qp, &packet);
  }
}

static void handle_event(uint32_t number) {
  LOCK();
  if (number != 0) {
    take_packet(shk_ibv_find_qp(number));
    return;
  }
  (void)timerfd_settime(timer, 0, &(struct itimerspec){0}, NULL);
  timer_ns = INT64_MAX;
  EACH(qp_t, qp, QP) {
    shk_ibv_transmit(qp);
  }
}

bool shk_ibv_serve(int wait_ms) {
  struct epoll_event event;
  const int count = epoll_wait(events, &event, 1, wait_ms);
  if (count == 1) {
    handle_event(event.data.u32);
  }
  return count >= 0 || errno == EINTR;
}

static void *run_nic(void *unused) {
  while (shk_ibv_serve(-1)) {
  }
  return unused;
}

void shk_ibv_start_network(void) {
  if (events >= 0) {
    return;
  }
  events = epoll_create1(EPOLL_CLOEXEC);
  timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
  sigset_t all;
  sigset_t before;
  pthread_t thread;
  (void)sigfillset(&all);
  (void)pthread_sigmask(SIG_SETMASK, &all, &before);
  REQUIRE(epoll_ctl(events, EPOLL_CTL_ADD, timer, &(struct epoll_event){.events = EPOLLIN}) == 0 &&
              pthread_create(&thread, NULL, run_nic, NULL) == 0,
          "cannot start the NIC's thread");
  (void)pthread_detach(thread);
  (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
}
