#include "transport/ip.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <string.h>

#include "core/base/text.h"

enum { IPV4_BYTES = 4, IPV6_BYTES = 16 };

shk_ip_t shk_ip_of_socket(const struct sockaddr *address) {
  shk_ip_t ip = {.family = AF_UNSPEC};
  const char *bytes = (const char *)address;
  if (address != NULL && address->sa_family == AF_INET) {
    ip.family = AF_INET;
    memcpy(ip.bytes, bytes + offsetof(struct sockaddr_in, sin_addr), IPV4_BYTES);
  } else if (address != NULL && address->sa_family == AF_INET6) {
    ip.family = AF_INET6;
    memcpy(ip.bytes, bytes + offsetof(struct sockaddr_in6, sin6_addr), IPV6_BYTES);
  }
  return ip;
}

shk_ip_t shk_ip_parse(const char *text) {
  static const uint8_t mapped[IPV6_BYTES - IPV4_BYTES] = {[10] = 0xff, [11] = 0xff};
  char bare[INET6_ADDRSTRLEN] = "";
  shk_format(bare, sizeof bare, "%.*s", (int)strcspn(text, "%"), text);
  shk_ip_t ip = {.family = strchr(bare, ':') != NULL ? AF_INET6 : AF_INET};
  if (inet_pton(ip.family, bare, ip.bytes) != 1) {
    return (shk_ip_t){.family = AF_UNSPEC};
  }
  if (memcmp(ip.bytes, mapped, sizeof mapped) != 0) {
    return ip;
  }
  shk_ip_t ipv4 = {.family = AF_INET};
  memcpy(ipv4.bytes, ip.bytes + sizeof mapped, IPV4_BYTES);
  return ipv4;
}

bool shk_ip_equal(const shk_ip_t *a, const shk_ip_t *b) {
  return a->family != AF_UNSPEC && a->family == b->family &&
         memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

shk_scope_t shk_ip_scope(const shk_ip_t *ip) {
  const uint8_t *bytes = ip->bytes;
  if (ip->family == AF_INET) {
    if (bytes[0] == 127) {
      return SHK_SCOPE_LOOPBACK_IPV4;
    }
    return bytes[0] == 169 && bytes[1] == 254 ? SHK_SCOPE_LINK_LOCAL : SHK_SCOPE_IPV4;
  }
  if (ip->family == AF_INET6) {
    if (memcmp(bytes, in6addr_loopback.s6_addr, IPV6_BYTES) == 0) {
      return SHK_SCOPE_LOOPBACK_IPV6;
    }
    return bytes[0] == 0xfe && (bytes[1] & 0xc0U) == 0x80 ? SHK_SCOPE_LINK_LOCAL : SHK_SCOPE_IPV6;
  }
  return SHK_SCOPE_NO_IP;
}

void shk_ip_format(const shk_ip_t *ip, char *text, size_t size) {
  if (shk_ip_scope(ip) >= SHK_SCOPE_LOOPBACK_IPV4 ||
      inet_ntop(ip->family, ip->bytes, text, (socklen_t)size) == NULL) {
    text[0] = '\0';
  }
}

const struct ifaddrs *shk_interface_find(const struct ifaddrs *interfaces, const shk_ip_t *ip) {
  for (const struct ifaddrs *entry = interfaces; entry != NULL; entry = entry->ifa_next) {
    const shk_ip_t own = shk_ip_of_socket(entry->ifa_addr);
    if (shk_ip_equal(&own, ip)) {
      return entry;
    }
  }
  return NULL;
}

void shk_interface_subnet(const struct ifaddrs *entry, char *text, size_t size) {
  shk_ip_t ip = shk_ip_of_socket(entry->ifa_addr);
  const shk_ip_t mask = shk_ip_of_socket(entry->ifa_netmask);
  int prefix = 0;
  for (size_t i = 0; i < IPV6_BYTES; i++) {
    ip.bytes[i] &= mask.bytes[i];
    prefix += __builtin_popcount(mask.bytes[i]);
  }
  char network[INET6_ADDRSTRLEN] = "";
  if (inet_ntop(ip.family, ip.bytes, network, sizeof network) != NULL) {
    shk_format(text, size, "%s/%d", network, prefix);
  }
}
