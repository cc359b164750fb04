#include "transport/control/addresses.h"

#include <glob.h>
#include <ifaddrs.h>
#include <limits.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "core/base/text.h"
#include "gpu/node/sysfs.h"
#include "transport/control/sockets.h"
#include "transport/rail.h"

enum { LINE_SIZE = 256, DEEPEST_STACKING = 4 };

typedef struct {
  char text[INET6_ADDRSTRLEN + IF_NAMESIZE];
} numeric_t;

static bool has_line_starting(const char *path, const char *start) {
  FILE *file = fopen(path, "re");
  if (file == NULL) {
    return false;
  }
  bool found = false;
  for (char line[LINE_SIZE]; !found && fgets(line, sizeof line, file) != NULL;) {
    found = strncmp(line, start, strlen(start)) == 0;
  }
  (void)fclose(file);
  return found;
}

/* Whether the pattern matches a file that has such a line; for NULL, whether it matches at all. */
static bool any_file_has(const char *pattern, const char *start) {
  glob_t paths = {0};
  bool found = false;
  // codechecker_intentional [concurrency-mt-unsafe] only the expansion of a tilde is unsafe
  if (glob(pattern, GLOB_NOSORT, NULL, &paths) == 0) {
    for (size_t i = 0; i < paths.gl_pathc && !found; i++) {
      found = start == NULL || has_line_starting(paths.gl_pathv[i], start);
    }
  }
  globfree(&paths);
  return found;
}

/* A container may have no sysfs, so the customary name counts too. */
static bool is_ipoib(const char *root, const char *interface) {
  char path[PATH_MAX];
  uint64_t type = 0;
  shk_format(path, sizeof path, "sys/class/net/%s/type", interface);
  (void)shk_sysfs_read_number(root, path, &type);
  return type == ARPHRD_INFINIBAND || strncmp(interface, "ib", 2) == 0;
}

/* A port of an RDMA NIC, a bond or VLAN above one, or what a software RDMA device is bound to. */
static bool is_roce(const char *root, const char *interface) {
  char pattern[PATH_MAX];
  char lower[LINE_SIZE] = "";
  for (int depth = 0; depth < DEEPEST_STACKING; depth++) {
    shk_format(pattern, sizeof pattern, "%s/sys/class/net/%s/%sdevice/infiniband/*", root,
               interface, lower);
    if (any_file_has(pattern, NULL)) {
      return true;
    }
    shk_format_append(lower, sizeof lower, "lower_*/");
  }
  char line[LINE_SIZE];
  shk_format(line, sizeof line, "%s\n", interface);
  shk_format(pattern, sizeof pattern, "%s/sys/class/infiniband/*/ports/*/gid_attrs/ndevs/0", root);
  return any_file_has(pattern, line);
}

static bool has_default_route(const char *root, const char *interface) {
  char path[PATH_MAX];
  char start[LINE_SIZE];
  shk_format(path, sizeof path, "%s/proc/net/route", root);
  shk_format(start, sizeof start, "%s\t00000000\t", interface);
  return has_line_starting(path, start);
}

shk_address_tier_t shk_interface_tier(const char *root, const char *interface, bool has_host_name,
                                      const char *rails) {
  char device[IF_NAMESIZE]; /* without the label of a second address, as in eth0:1 */
  shk_format(device, sizeof device, "%.*s", (int)strcspn(interface, ":"), interface);
  if (shk_rail_list_has(rails, device) || is_ipoib(root, device)) {
    return SHK_TIER_RAIL;
  }
  const bool is_main = has_host_name || has_default_route(root, device);
  if (is_roce(root, device)) {
    return is_main ? SHK_TIER_MAIN_ROCE : SHK_TIER_RAIL;
  }
  return is_main ? SHK_TIER_MAIN : SHK_TIER_OTHER;
}

/* Empty for anything but an IP address. */
static numeric_t numeric(const struct sockaddr *address) {
  numeric_t out = {""};
  const int family = address == NULL ? AF_UNSPEC : address->sa_family;
  const socklen_t length =
      family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
  if ((family != AF_INET && family != AF_INET6) ||
      getnameinfo(address, length, out.text, sizeof out.text, NULL, 0, NI_NUMERICHOST) != 0) {
    out.text[0] = '\0';
  }
  return out;
}

static numeric_t address_of_host_name(void) {
  char name[SHK_HOST_NAME_SIZE] = "";
  struct addrinfo *found = NULL;
  numeric_t out = {""};
  if (gethostname(name, sizeof name - 1) == 0 && getaddrinfo(name, NULL, NULL, &found) == 0) {
    out = numeric(found->ai_addr);
    freeaddrinfo(found);
  }
  return out;
}

/* A link-local address means nothing on another machine. */
static bool is_usable(const struct ifaddrs *nic) {
  const numeric_t address = numeric(nic->ifa_addr);
  return (nic->ifa_flags & IFF_RUNNING) != 0 && address.text[0] != '\0' &&
         strchr(address.text, '%') == NULL;
}

static shk_status_t read_interfaces(struct ifaddrs **out, shk_error_t *error) {
  return getifaddrs(out) == 0 ? SHK_OK
                              : SHK_FAIL_ERRNO(error, "cannot list this machine's addresses");
}

/* What does not fit is left out. Room is kept for the separators of the later tiers. */
static void add_host(shk_contact_t *contact, const char *host) {
  char *hosts = contact->hosts;
  const size_t length = strlen(hosts);
  if (length + strlen(host) + SHK_TIER_COUNT < sizeof contact->hosts) {
    const bool first = length == 0 || hosts[length - 1] == SHK_TIER_SEPARATOR[0];
    shk_format_append(hosts, sizeof contact->hosts, "%s%s", first ? "" : ",", host);
  }
}

static void add_tier(const struct ifaddrs *nics, int tier, const numeric_t *named,
                     const char *rails, shk_contact_t *contact) {
  enum { NAMED, IPV4, IPV6, KINDS };
  for (int wanted = NAMED; wanted < KINDS; wanted++) {
    for (const struct ifaddrs *nic = nics; nic != NULL; nic = nic->ifa_next) {
      if (!is_usable(nic) || (nic->ifa_flags & IFF_LOOPBACK) != 0) {
        continue;
      }
      const numeric_t address = numeric(nic->ifa_addr);
      const int family = nic->ifa_addr->sa_family == AF_INET ? IPV4 : IPV6;
      const int kind = strcmp(address.text, named->text) == 0 ? NAMED : family;
      if (kind == wanted &&
          (int)shk_interface_tier("", nic->ifa_name, kind == NAMED, rails) == tier) {
        add_host(contact, address.text);
      }
    }
  }
}

shk_status_t shk_addresses_list(const char *rails, shk_contact_t *contact, shk_error_t *error) {
  const numeric_t named = address_of_host_name();
  struct ifaddrs *nics = NULL;
  SHK_TRY(read_interfaces(&nics, error));
  char *hosts = contact->hosts;
  hosts[0] = '\0';
  for (int tier = 0; tier < SHK_TIER_COUNT; tier++) {
    shk_format_append(hosts, sizeof contact->hosts, "%s", tier == 0 ? "" : SHK_TIER_SEPARATOR);
    add_tier(nics, tier, &named, rails, contact);
  }
  freeifaddrs(nics);
  if (hosts[strspn(hosts, SHK_TIER_SEPARATOR)] == '\0') {
    shk_format(hosts, sizeof contact->hosts, "127.0.0.1");
  }
  return SHK_OK;
}

static const struct ifaddrs *find_holder(const struct ifaddrs *nics, const char *address) {
  while (nics != NULL && strcmp(numeric(nics->ifa_addr).text, address) != 0) {
    nics = nics->ifa_next;
  }
  return nics;
}

static shk_status_t choose_interface(const struct ifaddrs *nics, const char *name,
                                     shk_contact_t *contact, shk_address_owner_t *owner,
                                     shk_error_t *error) {
  for (const struct ifaddrs *nic = nics; nic != NULL; nic = nic->ifa_next) {
    if (strcmp(nic->ifa_name, name) == 0 && is_usable(nic)) {
      add_host(contact, numeric(nic->ifa_addr).text);
      *owner = (nic->ifa_flags & IFF_LOOPBACK) != 0 ? SHK_ADDRESS_LOOPBACK : SHK_ADDRESS_OWN;
    }
  }
  return contact->hosts[0] != '\0' ? SHK_OK
                                   : SHK_FAIL(error, SHK_ERR_INVALID,
                                              "the interface %s is down, or has no address", name);
}

static shk_status_t refuse_choice(const struct ifaddrs *nics, const char *choice,
                                  shk_error_t *error) {
  char names[LINE_SIZE] = "";
  for (const struct ifaddrs *nic = nics; nic != NULL; nic = nic->ifa_next) {
    if (is_usable(nic) && !shk_rail_list_has(names, nic->ifa_name)) {
      shk_format_append(names, sizeof names, "%s%s", names[0] == '\0' ? "" : ",", nic->ifa_name);
    }
  }
  return SHK_FAIL(
      error, SHK_ERR_INVALID,
      "'%.100s' is no interface of this machine (%s), no address, and no known host name", choice,
      names);
}

static shk_address_owner_t owner_of(const struct ifaddrs *nics, const struct addrinfo *found) {
  shk_address_owner_t owner = SHK_ADDRESS_FOREIGN;
  for (; found != NULL && owner != SHK_ADDRESS_OWN; found = found->ai_next) {
    const numeric_t address = numeric(found->ai_addr);
    if (strncmp(address.text, "127.", 4) == 0 ||
        shk_rail_list_has("::1,::,0.0.0.0", address.text)) {
      owner = SHK_ADDRESS_LOOPBACK;
    } else if (find_holder(nics, address.text) != NULL) {
      owner = SHK_ADDRESS_OWN;
    }
  }
  return owner;
}

/* A name goes to the ranks as it is, since they may know it better: Debian maps a machine's own
 * name to 127.0.1.1. */
static shk_status_t choose_host(const struct ifaddrs *nics, const char *host,
                                shk_contact_t *contact, shk_address_owner_t *owner,
                                shk_error_t *error) {
  struct addrinfo *found = NULL;
  if (host[strspn(host, SHK_HOST_CHARACTERS)] != '\0' ||
      getaddrinfo(host, NULL, NULL, &found) != 0) {
    return refuse_choice(nics, host, error);
  }
  *owner = owner_of(nics, found);
  if (*owner == SHK_ADDRESS_LOOPBACK && strcmp(host, numeric(found->ai_addr).text) != 0 &&
      strcmp(host, "localhost") != 0) {
    *owner = SHK_ADDRESS_OWN;
  }
  freeaddrinfo(found);
  add_host(contact, host);
  return SHK_OK;
}

shk_status_t shk_addresses_choose(const char *choice, shk_contact_t *contact,
                                  shk_address_owner_t *owner, shk_error_t *error) {
  struct ifaddrs *nics = NULL;
  SHK_TRY(read_interfaces(&nics, error));
  bool is_interface = false;
  for (const struct ifaddrs *nic = nics; nic != NULL; nic = nic->ifa_next) {
    is_interface = is_interface || strcmp(nic->ifa_name, choice) == 0;
  }
  contact->hosts[0] = '\0';
  const shk_status_t status =
      (is_interface ? choose_interface : choose_host)(nics, choice, contact, owner, error);
  freeifaddrs(nics);
  return status;
}

bool shk_address_is_routed_over_rail(const struct sockaddr *address, socklen_t length) {
  /* Connecting a datagram socket only looks up the route. */
  numeric_t source = {""};
  const int trial = socket(address->sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (trial < 0) {
    return false;
  }
  if (connect(trial, address, length) == 0) {
    shk_socket_local_address(trial, source.text, sizeof source.text);
  }
  (void)close(trial);
  struct ifaddrs *nics = NULL;
  if (source.text[0] == '\0' || getifaddrs(&nics) != 0) {
    return false;
  }
  /* The host name is looked up only if it matters, since every rank would ask the name server. */
  const struct ifaddrs *nic = find_holder(nics, source.text);
  const bool is_rail =
      nic != NULL && shk_interface_tier("", nic->ifa_name, false, "") == SHK_TIER_RAIL &&
      (is_ipoib("", nic->ifa_name) || strcmp(address_of_host_name().text, source.text) != 0);
  freeifaddrs(nics);
  return is_rail;
}
