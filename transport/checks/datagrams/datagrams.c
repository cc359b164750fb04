#include "transport/checks/datagrams/datagrams.h"

#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "transport/ip.h"

enum { HEADER_BYTES = 28, COPIES = 4, RECEIVE_BUFFER_BYTES = 1 << 20 };

typedef enum { LARGE, SMALL, BROADCAST } packet_kind_t;

/* The start of each packet. The rest is zeros. */
typedef struct {
  uint64_t key;
  uint32_t kind;
  uint32_t rail;
} label_t;

typedef struct {
  uint32_t rail;
  int index; /* the kernel's */
  struct in_addr address;
  char name[IF_NAMESIZE];
} interface_t;

typedef struct {
  interface_t items[SHK_MAX_RAILS];
  uint32_t count;
} interfaces_t;

typedef union {
  struct cmsghdr header;
  char room[CMSG_SPACE(sizeof(struct in_pktinfo))];
} control_t;

static shk_status_t find_interfaces(const shk_transport_info_t *info, uint64_t rails,
                                    interfaces_t *out, shk_error_t *error) {
  struct ifaddrs *all = NULL;
  if (getifaddrs(&all) != 0) {
    return SHK_FAIL_ERRNO(error, "cannot list the network interfaces");
  }
  for (uint32_t rail = 0; rail < info->rail_count; rail++) {
    const shk_ip_t ip = shk_ip_parse(info->rails[rail].address);
    const struct ifaddrs *entry = ip.family == AF_INET ? shk_interface_find(all, &ip) : NULL;
    if ((rails >> rail & 1U) != 0 && entry != NULL) {
      interface_t *found = &out->items[out->count++];
      *found = (interface_t){.rail = rail, .index = (int)if_nametoindex(entry->ifa_name)};
      memcpy(&found->address, ip.bytes, sizeof found->address);
      (void)shk_copy_text(found->name, sizeof found->name, entry->ifa_name);
    }
  }
  freeifaddrs(all);
  return out->count > 0 && out->count == (uint32_t)__builtin_popcountll(rails)
             ? SHK_OK
             : SHK_FAIL(error, SHK_ERR_UNAVAILABLE, "the rail has no IPv4 address");
}

static bool set_option(int socket, int level, int name, int value) {
  return setsockopt(socket, level, name, &value, sizeof value) == 0;
}

/* IP_PMTUDISC_PROBE forbids fragments, and ignores what the kernel has learnt of the path. */
static shk_status_t open_socket(shk_datagrams_t *datagrams, const interface_t *first,
                                shk_datagrams_result_t *result, shk_error_t *error) {
  shk_datagrams_close(datagrams);
  const int own = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (own < 0) {
    return SHK_FAIL_ERRNO(error, "cannot open a UDP socket");
  }
  *datagrams = (shk_datagrams_t){.is_open = true, .socket = own};
  struct sockaddr_in address = {.sin_family = AF_INET};
  socklen_t length = sizeof address;
  struct ifreq question = {0};
  memcpy(question.ifr_name, first->name, sizeof first->name);
  if (!set_option(own, IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE) ||
      !set_option(own, IPPROTO_IP, IP_PKTINFO, 1) ||
      !set_option(own, SOL_SOCKET, SO_BROADCAST, 1) ||
      !set_option(own, SOL_SOCKET, SO_RCVBUF, RECEIVE_BUFFER_BYTES) ||
      bind(own, (struct sockaddr *)&address, length) != 0 ||
      getsockname(own, (struct sockaddr *)&address, &length) != 0 ||
      ioctl(own, SIOCGIFMTU, &question) != 0) {
    return SHK_FAIL_ERRNO(error, "cannot set up a UDP socket");
  }
  result->port = ntohs(address.sin_port);
  result->mtu = (uint32_t)SHK_MIN(question.ifr_mtu, SHK_LARGEST_PACKET);
  return SHK_OK;
}

typedef struct {
  label_t label;
  uint32_t bytes;
  struct sockaddr_in to;
  struct in_pktinfo from;
} packet_t;

static bool send_packet(int socket, packet_t packet) {
  static char zeros[SHK_LARGEST_PACKET];
  struct iovec parts[] = {
      {&packet.label, sizeof packet.label},
      {zeros, SHK_MAX(packet.bytes, SHK_SMALLEST_PACKET) - HEADER_BYTES - sizeof packet.label}};
  control_t control = {.header = {.cmsg_len = CMSG_LEN(sizeof packet.from),
                                  .cmsg_level = IPPROTO_IP,
                                  .cmsg_type = IP_PKTINFO}};
  memcpy(control.room + CMSG_LEN(0), &packet.from, sizeof packet.from);
  const struct msghdr message = {.msg_name = &packet.to,
                                 .msg_namelen = sizeof packet.to,
                                 .msg_iov = parts,
                                 .msg_iovlen = SHK_COUNT_OF(parts),
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control};
  return sendmsg(socket, &message, 0) >= 0;
}

/* The small packets follow the large on their path, so their arrival shows that those were lost. */
static shk_status_t send_sized(int socket, const interface_t *via, packet_t packet,
                               shk_error_t *error) {
  packet.from = (struct in_pktinfo){.ipi_ifindex = via->index, .ipi_spec_dst = via->address};
  packet.label.kind = LARGE;
  if (!send_packet(socket, packet)) {
    return SHK_FAIL_ERRNO(error, "cannot send a packet of %u bytes", packet.bytes);
  }
  for (int copy = 1; copy < 2 * COPIES; copy++) {
    packet.label.kind = copy < COPIES ? LARGE : SMALL;
    packet.bytes = copy < COPIES ? packet.bytes : 0;
    (void)send_packet(socket, packet);
  }
  return SHK_OK;
}

/* A receiver that filters by the reverse path takes only the source address that belongs on the
 * network where the packet arrives, so each address is tried through each NIC. */
static void broadcast(int socket, const interfaces_t *own, packet_t packet) {
  packet.label.kind = BROADCAST;
  packet.to.sin_addr.s_addr = htonl(INADDR_BROADCAST);
  for (const interface_t *source = own->items; source < own->items + own->count; source++) {
    for (const interface_t *via = own->items; via < own->items + own->count; via++) {
      packet.label.rail = via->rail;
      packet.from = (struct in_pktinfo){.ipi_ifindex = via->index, .ipi_spec_dst = source->address};
      (void)send_packet(socket, packet);
    }
  }
}

static shk_status_t send_all(int socket, const interfaces_t *own,
                             const shk_datagrams_request_t *request, shk_error_t *error) {
  packet_t packet = {.label.key = request->key,
                     .bytes = request->bytes,
                     .to = {.sin_family = AF_INET, .sin_port = htons((uint16_t)request->port)}};
  if (request->destination[0] == '\0') {
    broadcast(socket, own, packet);
    return SHK_OK;
  }
  const shk_ip_t ip = shk_ip_parse(request->destination);
  if (ip.family != AF_INET) {
    return SHK_FAIL(error, SHK_ERR_UNAVAILABLE, "the peer has no IPv4 address");
  }
  memcpy(&packet.to.sin_addr, ip.bytes, sizeof packet.to.sin_addr);
  return send_sized(socket, &own->items[0], packet, error);
}

static void receive_packet(int socket, const interfaces_t *own, uint64_t key,
                           shk_datagrams_result_t *result) {
  label_t label = {0};
  control_t control = {0};
  struct iovec part = {&label, sizeof label};
  struct msghdr message = {
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  if (recvmsg(socket, &message, 0) != sizeof label || label.key != key ||
      label.rail >= SHK_MAX_RAILS || control.header.cmsg_type != IP_PKTINFO) {
    return;
  }
  struct in_pktinfo arrival;
  memcpy(&arrival, control.room + CMSG_LEN(0), sizeof arrival);
  result->has_large = result->has_large || label.kind == LARGE;
  result->has_small = result->has_small || label.kind == SMALL;
  for (uint32_t i = 0; i < own->count && label.kind == BROADCAST; i++) {
    if (own->items[i].index == arrival.ipi_ifindex) {
      result->arrivals[label.rail] |= UINT64_C(1) << own->items[i].rail;
    }
  }
}

static void collect(int socket, const interfaces_t *own, const shk_datagrams_request_t *request,
                    shk_datagrams_result_t *result) {
  const int64_t deadline_ns = shk_clock_ns() + request->wait_ns;
  for (int64_t left_ns = request->wait_ns; left_ns > 0 && !result->has_large && !result->has_small;
       left_ns = deadline_ns - shk_clock_ns()) {
    struct pollfd readable = {.fd = socket, .events = POLLIN};
    if (poll(&readable, 1, (int)(SHK_MIN(left_ns, SHK_SECOND) / SHK_MILLISECOND) + 1) > 0) {
      receive_packet(socket, own, request->key, result);
    }
  }
}

shk_status_t shk_datagrams_run(shk_datagrams_t *datagrams, const shk_transport_info_t *info,
                               const shk_datagrams_request_t *request,
                               shk_datagrams_result_t *result, shk_error_t *error) {
  *result = (shk_datagrams_result_t){0};
  if (request->action == SHK_DATAGRAMS_CLOSE) {
    shk_datagrams_close(datagrams);
    return SHK_OK;
  }
  interfaces_t own = {0};
  SHK_TRY(find_interfaces(info, request->rails, &own, error));
  if (request->action == SHK_DATAGRAMS_OPEN) {
    return open_socket(datagrams, &own.items[0], result, error);
  }
  if (!datagrams->is_open) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "no UDP socket is open");
  }
  if (request->action == SHK_DATAGRAMS_SEND) {
    return send_all(datagrams->socket, &own, request, error);
  }
  collect(datagrams->socket, &own, request, result);
  return SHK_OK;
}

void shk_datagrams_close(shk_datagrams_t *datagrams) {
  if (datagrams->is_open) {
    (void)close(datagrams->socket);
  }
  datagrams->is_open = false;
}

void shk_datagrams_request_codec(shk_wire_t *wire, void *message) {
  shk_datagrams_request_t *request = message;
  SHK_WIRE_ENUM(wire, request->action, SHK_DATAGRAMS_ACTION_COUNT);
  shk_wire_u64(wire, &request->rails);
  shk_wire_u64(wire, &request->key);
  shk_wire_text(wire, request->destination, sizeof request->destination);
  shk_wire_bounded(wire, &request->port, UINT16_MAX);
  shk_wire_bounded(wire, &request->bytes, SHK_LARGEST_PACKET);
  shk_wire_duration(wire, &request->wait_ns);
}

void shk_datagrams_result_codec(shk_wire_t *wire, void *message) {
  shk_datagrams_result_t *result = message;
  shk_wire_bounded(wire, &result->port, UINT16_MAX);
  shk_wire_bounded(wire, &result->mtu, SHK_LARGEST_PACKET);
  shk_wire_bool(wire, &result->has_large);
  shk_wire_bool(wire, &result->has_small);
  for (size_t i = 0; i < SHK_MAX_RAILS; i++) {
    shk_wire_u64(wire, &result->arrivals[i]);
  }
}
