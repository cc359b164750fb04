#include "transport/fabric/nics.h"

#include <string.h>

#include "core/base/text.h"
#include "gpu/node/sysfs.h"

void shk_nics_describe_hardware(const char *sysfs, shk_rail_t *rail) {
  static const char *const classes[] = {"infiniband", "net"};
  char name[SHK_PATH_SIZE];
  for (size_t i = 0; i < SHK_COUNT_OF(classes) && rail->pci[0] == '\0'; i++) {
    shk_format(name, sizeof name, "class/%s/%s/device", classes[i], rail->name);
    (void)shk_sysfs_find_pci(sysfs, name, rail->pci, sizeof rail->pci);
  }
  /* The speed of a virtual interface is made up. */
  if (rail->rated_bits_per_second == 0 && rail->pci[0] != '\0') {
    uint64_t megabits = 0;
    shk_format(name, sizeof name, "class/net/%s/speed", rail->name);
    (void)shk_sysfs_read_number(sysfs, name, &megabits);
    rail->rated_bits_per_second = megabits * 1000000;
  }
}

void shk_nics_describe_address(const struct ifaddrs *interfaces, const struct sockaddr *address,
                               const char *management_address, shk_candidate_t *candidate) {
  const shk_ip_t ip = shk_ip_of_socket(address);
  candidate->scope = shk_ip_scope(&ip);
  const struct ifaddrs *own = shk_interface_find(interfaces, &ip);
  if (own == NULL) {
    return;
  }
  shk_ip_format(&ip, candidate->rail.address, sizeof candidate->rail.address);
  shk_interface_subnet(own, candidate->rail.subnet, sizeof candidate->rail.subnet);
  const shk_ip_t management_ip = shk_ip_parse(management_address);
  const struct ifaddrs *management = shk_interface_find(interfaces, &management_ip);
  candidate->management = management != NULL && strcmp(management->ifa_name, own->ifa_name) == 0;
}
