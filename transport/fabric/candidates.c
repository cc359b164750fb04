#include "transport/fabric/candidates.h"

#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/base/text.h"
#include "transport/fabric/nics.h"
#include "transport/fabric/providers.h"

typedef struct {
  const shk_libfabric_t *library;
  const struct ifaddrs *interfaces;
  const char *management_address;
  shk_candidates_t *found;
} search_t;

static bool is_usable(const struct fi_info *entry) {
  const char *name = entry->domain_attr->name;
  const uint64_t tag_format = entry->ep_attr->mem_tag_format;
  /* psm3's "autoselect" and psm2's "hfi1_0;hfi1_1" stand for any NIC, and would hide a bad one. */
  return name != NULL && strchr(name, ';') == NULL &&
         strncmp(name, "autoselect", strlen("autoselect")) != 0 &&
         entry->fabric_attr->prov_name != NULL && entry->ep_attr->max_msg_size > 0 &&
         (tag_format == 0 || tag_format >> (SHK_TAG_BITS - 1) != 0);
}

static void describe_nic(const struct fid_nic *nic, shk_candidate_t *candidate) {
  shk_rail_t *rail = &candidate->rail;
  if (nic->bus_attr != NULL && nic->bus_attr->bus_type == FI_BUS_PCI) {
    const struct fi_pci_attr *pci = &nic->bus_attr->attr.pci;
    shk_format(rail->pci, sizeof rail->pci, "%04x:%02x:%02x.%x", pci->domain_id, pci->bus_id,
               pci->device_id, pci->function_id);
  }
  if (nic->link_attr != NULL) {
    rail->rated_bits_per_second = nic->link_attr->speed;
    const char *layer = nic->link_attr->network_type;
    candidate->is_roce = shk_provider_answers_to(candidate->provider, "verbs") && layer != NULL &&
                         strcmp(layer, "Ethernet") == 0;
  }
}

static shk_candidate_t describe(const search_t *search, struct fi_info *entry, const char *name) {
  shk_candidate_t candidate = {.entry = entry};
  (void)shk_copy_text(candidate.provider, sizeof candidate.provider, entry->fabric_attr->prov_name);
  shk_provider_name_nic(candidate.provider, name, candidate.rail.name, sizeof candidate.rail.name);
  if (entry->nic != NULL) {
    describe_nic(entry->nic, &candidate);
  }
  shk_nics_describe_hardware("/sys", &candidate.rail);
  const bool is_ip = entry->addr_format == FI_SOCKADDR || entry->addr_format == FI_SOCKADDR_IN ||
                     entry->addr_format == FI_SOCKADDR_IN6;
  shk_nics_describe_address(search->interfaces, is_ip ? entry->src_addr : NULL,
                            search->management_address, &candidate);
  return candidate;
}

/* Adds all entries or, given an interface and its address, the TCP ones on that. */
static shk_status_t add_entries(const search_t *search, const char *interface, const char *source,
                                shk_error_t *error) {
  shk_candidates_t *found = search->found;
  struct fi_info *rest = NULL;
  SHK_TRY(shk_libfabric_query(search->library, source, &rest, error));
  while (rest != NULL) {
    shk_candidate_t *items =
        shk_array_reserve(found->items, &found->capacity, found->count + 1, sizeof *items);
    if (items == NULL) {
      search->library->fi_freeinfo(rest);
      return SHK_FAIL_NO_MEMORY(error);
    }
    found->items = items;
    struct fi_info *entry = rest;
    rest = entry->next;
    entry->next = NULL;
    if (is_usable(entry) &&
        (interface == NULL || shk_provider_find(entry->fabric_attr->prov_name)->uses_tcp)) {
      items[found->count++] =
          describe(search, entry, interface != NULL ? interface : entry->domain_attr->name);
    } else {
      search->library->fi_freeinfo(entry);
    }
  }
  return SHK_OK;
}

/* libfabric leaves out an interface whose cable is pulled. It must stay a rail, and fail: else
 * the node would quietly be tested over its management network. */
static shk_status_t add_interfaces_without_link(const search_t *search, shk_error_t *error) {
  const char *only = getenv("FI_TCP_IFACE");
  for (const struct ifaddrs *nic = search->interfaces; nic != NULL; nic = nic->ifa_next) {
    char source[NI_MAXHOST] = "";
    if (nic->ifa_addr != NULL && (nic->ifa_flags & (IFF_UP | IFF_RUNNING)) == IFF_UP &&
        (only == NULL || strcmp(only, nic->ifa_name) == 0) &&
        (nic->ifa_addr->sa_family == AF_INET || nic->ifa_addr->sa_family == AF_INET6) &&
        getnameinfo(nic->ifa_addr,
                    nic->ifa_addr->sa_family == AF_INET ? sizeof(struct sockaddr_in)
                                                        : sizeof(struct sockaddr_in6),
                    source, sizeof source, NULL, 0, NI_NUMERICHOST) == 0) {
      SHK_TRY(add_entries(search, nic->ifa_name, source, error));
    }
  }
  return SHK_OK;
}

shk_status_t shk_candidates_find(const shk_libfabric_t *library, const char *management_address,
                                 shk_candidates_t *out, shk_error_t *error) {
  struct ifaddrs *interfaces = NULL;
  if (getifaddrs(&interfaces) != 0) {
    return SHK_FAIL_ERRNO(error, "cannot list the network interfaces");
  }
  const search_t search = {library, interfaces, management_address, out};
  shk_status_t status = add_entries(&search, NULL, NULL, error);
  if (status == SHK_OK) {
    status = add_interfaces_without_link(&search, error);
  }
  freeifaddrs(interfaces);
  return status;
}

void shk_candidates_free(const shk_libfabric_t *library, shk_candidates_t *candidates) {
  for (size_t i = 0; i < candidates->count; i++) {
    library->fi_freeinfo(candidates->items[i].entry);
  }
  free(candidates->items);
  *candidates = (shk_candidates_t){0};
}
