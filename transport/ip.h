/* IP addresses, and the network interfaces that have them. */
#ifndef TRANSPORT_IP_H
#define TRANSPORT_IP_H

#include <ifaddrs.h>

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* Better ones first. */
typedef enum {
  SHK_SCOPE_IPV4,
  SHK_SCOPE_IPV6,
  SHK_SCOPE_NO_IP,
  SHK_SCOPE_LINK_LOCAL,
  SHK_SCOPE_LOOPBACK_IPV4,
  SHK_SCOPE_LOOPBACK_IPV6,
} shk_scope_t;

typedef struct {
  int family; /* AF_UNSPEC if it is no IP address */
  uint8_t bytes[16];
} shk_ip_t;

/* Accepts NULL. */
shk_ip_t shk_ip_of_socket(const struct sockaddr *address);

/* Also reads a GID. An IPv4 address that is mapped into IPv6 comes out as IPv4. */
shk_ip_t shk_ip_parse(const char *text);

bool shk_ip_equal(const shk_ip_t *a, const shk_ip_t *b);
shk_scope_t shk_ip_scope(const shk_ip_t *ip);

/* "" for none, and for a loopback address, which every node has. */
void shk_ip_format(const shk_ip_t *ip, char *text, size_t size);

/* The entry that has this address, or NULL. */
const struct ifaddrs *shk_interface_find(const struct ifaddrs *interfaces, const shk_ip_t *ip);

/* "10.232.0.0/24" */
void shk_interface_subnet(const struct ifaddrs *entry, char *text, size_t size);

SHK_END_DECLS

#endif
