#include "transport/control/invitation.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "core/base/text.h"

#define WHITE_SPACE " \t\r\n"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.:-_"

shk_status_t shk_invitation_create_token(shk_invitation_t *invitation, shk_error_t *error) {
  uint8_t secret[16];
  if (getrandom(secret, sizeof secret, 0) != (ssize_t)sizeof secret) {
    return SHK_FAIL_ERRNO(error, "cannot make a token");
  }
  invitation->token[0] = '\0';
  for (size_t i = 0; i < sizeof secret; i++) {
    shk_format_append(invitation->token, sizeof invitation->token, "%02x", secret[i]);
  }
  return SHK_OK;
}

shk_status_t shk_invitation_set_token(shk_invitation_t *invitation, const char *text,
                                      shk_error_t *error) {
  const char *start = text + strspn(text, WHITE_SPACE);
  size_t length = 0;
  while (start[length] > ' ' && start[length] < '\x7f') {
    length++;
  }
  const char *rest = start + length + strspn(start + length, WHITE_SPACE);
  if (*rest != '\0' || length < SHK_SHORTEST_TOKEN || length >= SHK_TOKEN_SIZE) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "a token is one word of %d to %d ASCII characters, such as the output of "
                    "'openssl rand -hex 16'",
                    SHK_SHORTEST_TOKEN, SHK_TOKEN_SIZE - 1);
  }
  shk_format(invitation->token, sizeof invitation->token, "%.*s", (int)length, start);
  return SHK_OK;
}

static bool parse_port(const char *text, size_t length, uint16_t *port) {
  if (length == 0 || length > 5 || strspn(text, "0123456789") != length) {
    return false;
  }
  const unsigned long number = strtoul(text, NULL, 10);
  *port = (uint16_t)number;
  return number >= 1 && number <= UINT16_MAX;
}

shk_status_t shk_invitation_set_place(shk_invitation_t *invitation, const char *text,
                                      shk_error_t *error) {
  const char *colon = strrchr(text, ':');
  size_t length = colon == NULL ? 0 : (size_t)(colon - text);
  const bool bracketed = length > 2 && text[0] == '[' && text[length - 1] == ']';
  const char *host = bracketed ? text + 1 : text;
  length -= bracketed ? 2 : 0;
  if (length == 0 || length >= SHK_HOST_NAME_SIZE || strspn(host, HOST_CHARACTERS) < length ||
      (!bracketed && memchr(host, ':', length) != NULL) ||
      !parse_port(colon + 1, strlen(colon + 1), &invitation->port)) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "'%.100s' is not HOST:PORT with a port from 1 to 65535, such as node01:7373",
                    text);
  }
  shk_format(invitation->hosts, sizeof invitation->hosts, "%.*s", (int)length, host);
  return SHK_OK;
}

static bool numeric_host(const struct sockaddr *address, char *text, size_t size) {
  const socklen_t length =
      address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
  return getnameinfo(address, length, text, (socklen_t)size, NULL, 0, NI_NUMERICHOST) == 0;
}

static void address_of_own_name(char *text, size_t size) {
  char name[SHK_HOST_NAME_SIZE] = "";
  struct addrinfo *found = NULL;
  if (gethostname(name, sizeof name - 1) == 0 && getaddrinfo(name, NULL, NULL, &found) == 0) {
    (void)numeric_host(found->ai_addr, text, size); /* left empty, it matches nothing */
    freeaddrinfo(found);
  }
}

enum { NAMED, ORDINARY, IPV6, INFINIBAND, UNUSABLE };

static int preference(const struct ifaddrs *nic, const char *named, char *text, size_t size) {
  const int family = nic->ifa_addr == NULL ? AF_UNSPEC : nic->ifa_addr->sa_family;
  if ((family != AF_INET && family != AF_INET6) || (nic->ifa_flags & IFF_RUNNING) == 0 ||
      (nic->ifa_flags & IFF_LOOPBACK) != 0 || !numeric_host(nic->ifa_addr, text, size) ||
      strchr(text, '%') != NULL) {
    return UNUSABLE;
  }
  if (strncmp(nic->ifa_name, "ib", 2) == 0) {
    return INFINIBAND;
  }
  if (strcmp(text, named) == 0) {
    return NAMED;
  }
  return family == AF_INET ? ORDINARY : IPV6;
}

shk_status_t shk_invitation_list_addresses(shk_invitation_t *invitation, shk_error_t *error) {
  char named[INET6_ADDRSTRLEN] = "";
  address_of_own_name(named, sizeof named);
  struct ifaddrs *nics = NULL;
  if (getifaddrs(&nics) != 0) {
    return SHK_FAIL_ERRNO(error, "cannot list this machine's addresses");
  }
  char *hosts = invitation->hosts;
  hosts[0] = '\0';
  for (int wanted = NAMED; wanted < UNUSABLE; wanted++) {
    for (const struct ifaddrs *nic = nics; nic != NULL; nic = nic->ifa_next) {
      char text[NI_MAXHOST];
      if (preference(nic, named, text, sizeof text) == wanted &&
          strlen(hosts) + strlen(text) + 1 < sizeof invitation->hosts) {
        shk_format_append(hosts, sizeof invitation->hosts, "%s%s", *hosts ? "," : "", text);
      }
    }
  }
  freeifaddrs(nics);
  if (*hosts == '\0') {
    shk_format(hosts, sizeof invitation->hosts, "127.0.0.1");
  }
  return SHK_OK;
}

void shk_invitation_format(const shk_invitation_t *invitation, char *text, size_t size) {
  shk_format(text, size, "%s/%u/%s", invitation->token, invitation->port, invitation->hosts);
}

shk_status_t shk_invitation_parse(const char *text, shk_invitation_t *out, shk_error_t *error) {
  *out = (shk_invitation_t){0};
  const size_t token_length = strspn(text, "0123456789abcdef");
  const char *port = text[token_length] == '/' ? text + token_length + 1 : "";
  const size_t port_length = strcspn(port, "/");
  const char *hosts = port[port_length] == '/' ? port + port_length + 1 : "";
  if (token_length < SHK_SHORTEST_TOKEN || token_length >= SHK_TOKEN_SIZE ||
      !parse_port(port, port_length, &out->port) || *hosts == '\0' ||
      hosts[strspn(hosts, HOST_CHARACTERS ",")] != '\0' ||
      !shk_copy_text(out->hosts, sizeof out->hosts, hosts)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the coordinator's invitation is malformed");
  }
  shk_format(out->token, sizeof out->token, "%.*s", (int)token_length, text);
  return SHK_OK;
}
