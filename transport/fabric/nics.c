#include "transport/fabric/nics.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/text.h"

enum { IPV4_BYTES = 4, IPV6_BYTES = 16, MOST_PORTS = 4, PORT_ACTIVE = 4 };

typedef struct {
  int family; /* AF_UNSPEC if it is no IP address */
  uint8_t bytes[IPV6_BYTES];
} ip_t;

/* The number that a file starts with, or 0. */
static long read_number(const char *path) {
  char text[32] = "";
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return 0;
  }
  const ssize_t length = read(file, text, sizeof text - 1);
  (void)close(file);
  return length > 0 ? strtol(text, NULL, 10) : 0;
}

static bool has_active_port(const char *folder, const char *name) {
  for (int port = 1; port <= MOST_PORTS; port++) {
    char path[PATH_MAX] = "";
    shk_format(path, sizeof path, "%s/%s/ports/%d/state", folder, name, port);
    if (read_number(path) == PORT_ACTIVE) {
      return true;
    }
  }
  return false;
}

size_t shk_nics_list_rdma(const char *sysfs, shk_rdma_device_t *devices, size_t capacity) {
  static const struct {
    const char *name;
    bool lists_ports;
  } classes[] = {{"infiniband", true}, {"cxi", false}};
  size_t count = 0;
  for (size_t i = 0; i < SHK_COUNT_OF(classes); i++) {
    char folder[PATH_MAX] = "";
    shk_format(folder, sizeof folder, "%s/class/%s", sysfs, classes[i].name);
    struct dirent **entries = NULL;
    const int found = scandir(folder, &entries, NULL, versionsort);
    for (int entry = 0; entry < found; entry++) {
      const char *name = entries[entry]->d_name;
      if (name[0] != '.' && count < capacity) {
        (void)shk_copy_text(devices[count].name, sizeof devices[count].name, name);
        devices[count++].active = !classes[i].lists_ports || has_active_port(folder, name);
      }
      free(entries[entry]);
    }
    free((void *)entries);
  }
  return count;
}

bool shk_nics_allow_pinning(size_t bytes) {
  struct rlimit limit = {0};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    (void)setrlimit(RLIMIT_MEMLOCK, &limit);
  }
  if (limit.rlim_cur >= bytes) {
    return true;
  }
  /* CAP_IPC_LOCK lifts the limit. This mapping counts against it, but takes no memory. */
  void *trial = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
  // codechecker_false_positive [cppcheck-nullPointerOutOfMemory] mmap fails with MAP_FAILED
  return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

/* The last part of the device's path that has the form 0000:1a:00.0. */
static void find_pci(const char *sysfs, const char *class_name, shk_rail_t *rail) {
  char link[PATH_MAX] = "";
  char path[PATH_MAX] = "";
  shk_format(link, sizeof link, "%s/class/%s/%s/device", sysfs, class_name, rail->name);
  if (rail->pci[0] != '\0' || realpath(link, path) == NULL) {
    return;
  }
  for (char *slash = strrchr(path, '/'); slash != NULL; slash = strrchr(path, '/')) {
    const char *part = slash + 1;
    if (strlen(part) == strlen("0000:1a:00.0") && part[4] == ':' && part[10] == '.') {
      (void)shk_copy_text(rail->pci, sizeof rail->pci, part);
      return;
    }
    *slash = '\0';
  }
}

void shk_nics_describe_hardware(const char *sysfs, shk_rail_t *rail) {
  find_pci(sysfs, "infiniband", rail);
  find_pci(sysfs, "net", rail);
  /* The speed of a virtual interface is made up. */
  if (rail->rated_bits_per_second == 0 && rail->pci[0] != '\0') {
    char path[PATH_MAX] = "";
    shk_format(path, sizeof path, "%s/class/net/%s/speed", sysfs, rail->name);
    const long megabits = read_number(path);
    rail->rated_bits_per_second = megabits > 0 ? (uint64_t)megabits * 1000000 : 0;
  }
}

static ip_t ip_of(const struct sockaddr *address) {
  ip_t ip = {.family = AF_UNSPEC};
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

static ip_t parse_ip(const char *text) {
  static const char mapped[] = "::ffff:";
  char bare[INET6_ADDRSTRLEN] = "";
  const size_t skip = strncmp(text, mapped, sizeof mapped - 1) == 0 ? sizeof mapped - 1 : 0;
  shk_format(bare, sizeof bare, "%.*s", (int)strcspn(text + skip, "%"), text + skip);
  ip_t ip = {.family = strchr(bare, ':') != NULL ? AF_INET6 : AF_INET};
  return inet_pton(ip.family, bare, ip.bytes) == 1 ? ip : (ip_t){.family = AF_UNSPEC};
}

static const struct ifaddrs *find_interface(const struct ifaddrs *interfaces, const ip_t *ip) {
  for (const struct ifaddrs *entry = interfaces; entry != NULL; entry = entry->ifa_next) {
    const ip_t own = ip_of(entry->ifa_addr);
    if (own.family != AF_UNSPEC && own.family == ip->family &&
        memcmp(own.bytes, ip->bytes, sizeof own.bytes) == 0) {
      return entry;
    }
  }
  return NULL;
}

static shk_scope_t scope_of(const ip_t *ip) {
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

static void write_subnet(ip_t ip, const ip_t *mask, shk_rail_t *rail) {
  int prefix = 0;
  for (size_t i = 0; i < IPV6_BYTES; i++) {
    ip.bytes[i] &= mask->bytes[i];
    prefix += __builtin_popcount(mask->bytes[i]);
  }
  char text[INET6_ADDRSTRLEN] = "";
  if (inet_ntop(ip.family, ip.bytes, text, sizeof text) != NULL) {
    shk_format(rail->subnet, sizeof rail->subnet, "%s/%d", text, prefix);
  }
}

void shk_nics_describe_address(const struct ifaddrs *interfaces, const struct sockaddr *address,
                               const char *management_address, shk_candidate_t *candidate) {
  const ip_t ip = ip_of(address);
  candidate->scope = scope_of(&ip);
  const struct ifaddrs *own = find_interface(interfaces, &ip);
  if (own == NULL) {
    return;
  }
  const ip_t mask = ip_of(own->ifa_netmask);
  write_subnet(ip, &mask, &candidate->rail);
  const ip_t management_ip = parse_ip(management_address);
  const struct ifaddrs *management = find_interface(interfaces, &management_ip);
  candidate->management = management != NULL && strcmp(management->ifa_name, own->ifa_name) == 0;
}
