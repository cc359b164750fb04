#include "transport/fabric/selection.h"

#include <string.h>

#include "core/base/text.h"
#include "transport/fabric/providers.h"

/* A NIC is a rail only if there is none of a better tier. */
typedef enum {
  TIER_NAMED,
  TIER_MEMORY,
  TIER_RDMA,
  TIER_IP,
  TIER_MANAGEMENT,
  TIER_INTERNAL,
  TIER_LOOPBACK,
  TIER_NEVER,
} tier_t;

/* Interfaces that lead to a node's own containers and guests, or into a tunnel. */
static const char *const internal_prefixes[] = {
    "br-",          "cali",   "cilium",    "cni", "docker", "flannel", "kube-", "lxc",   "lxd",
    "nodelocaldns", "podman", "tailscale", "tap", "tun",    "veth",    "virbr", "vxlan", "wg",
};

static bool is_internal(const shk_candidate_t *candidate) {
  for (size_t i = 0; i < SHK_COUNT_OF(internal_prefixes); i++) {
    if (strncmp(candidate->rail.name, internal_prefixes[i], strlen(internal_prefixes[i])) == 0) {
      return true;
    }
  }
  return candidate->scope == SHK_SCOPE_LINK_LOCAL;
}

static bool list_has(const char *list, const char *name) {
  while (*list != '\0') {
    list += strspn(list, ", ");
    const size_t length = strcspn(list, ", ");
    if (length == strlen(name) && strncmp(list, name, length) == 0) {
      return true;
    }
    list += length;
  }
  return false;
}

static void list_add(char *list, size_t size, const char *name) {
  if (!list_has(list, name)) {
    shk_format_append(list, size, "%s%s", list[0] != '\0' ? ", " : "", name);
  }
}

static bool is_rdma_device(const shk_offer_t *offer, const shk_candidate_t *candidate) {
  for (size_t i = 0; i < offer->device_count; i++) {
    if (strcmp(offer->devices[i].name, candidate->rail.name) == 0) {
      return true;
    }
  }
  return false;
}

static shk_medium_t medium_of(const shk_offer_t *offer, const shk_candidate_t *candidate) {
  const shk_medium_t medium = shk_provider_find(candidate->provider)->medium;
  if (medium != SHK_MEDIUM_EITHER) {
    return medium;
  }
  return is_rdma_device(offer, candidate) ? SHK_MEDIUM_RDMA : SHK_MEDIUM_IP;
}

static bool is_provider_named(const shk_transport_config_t *config, const shk_offer_t *offer) {
  return config->provider[0] != '\0' || (offer->filter != NULL && offer->filter[0] != '^');
}

static bool is_provider_wanted(const shk_transport_config_t *config, const shk_offer_t *offer,
                               const shk_candidate_t *candidate) {
  if (config->provider[0] != '\0') {
    return shk_provider_answers_to(candidate->provider, config->provider);
  }
  const shk_provider_t *provider = shk_provider_find(candidate->provider);
  const bool emulated =
      provider->medium == SHK_MEDIUM_EITHER && medium_of(offer, candidate) == SHK_MEDIUM_IP;
  return is_provider_named(config, offer) || (provider->by_default && !emulated);
}

/* Its tier if the user named no rails. */
static tier_t default_tier(const shk_transport_config_t *config, const shk_offer_t *offer,
                           const shk_candidate_t *candidate) {
  if (!is_provider_wanted(config, offer, candidate)) {
    return TIER_NEVER;
  }
  const shk_medium_t medium = medium_of(offer, candidate);
  if (medium == SHK_MEDIUM_MEMORY) {
    return config->single_host ? TIER_MEMORY : TIER_NEVER;
  }
  /* verbs offers every port under its GID too, but the kernel connects those only on InfiniBand. */
  if (candidate->is_roce && candidate->scope == SHK_SCOPE_NO_IP) {
    return TIER_NEVER;
  }
  if (medium == SHK_MEDIUM_RDMA) {
    const bool is_unconfigured = candidate->is_roce && candidate->scope == SHK_SCOPE_LINK_LOCAL;
    return is_unconfigured && !config->single_host ? TIER_INTERNAL : TIER_RDMA;
  }
  if (candidate->scope >= SHK_SCOPE_LOOPBACK_IPV4) {
    return TIER_LOOPBACK;
  }
  /* Within a host the kernel would use loopback anyway, and the NIC would pass untested. */
  if (config->single_host) {
    return TIER_NEVER;
  }
  if (candidate->management) {
    return TIER_MANAGEMENT;
  }
  return is_internal(candidate) ? TIER_INTERNAL : TIER_IP;
}

static tier_t tier_of(const shk_transport_config_t *config, const shk_offer_t *offer,
                      const shk_candidate_t *candidate) {
  const tier_t tier = default_tier(config, offer, candidate);
  if (tier != TIER_NEVER && config->rails[0] != '\0') {
    return list_has(config->rails, candidate->rail.name) ? TIER_NAMED : TIER_NEVER;
  }
  /* Without shm, a run on one host still stays off the NICs unless it was asked to use them. */
  return tier == TIER_RDMA && config->single_host && !is_provider_named(config, offer) ? TIER_NEVER
                                                                                       : tier;
}

static const shk_candidate_t *find_best(const shk_transport_config_t *config,
                                        const shk_offer_t *offer) {
  const shk_candidate_t *best = NULL;
  tier_t best_tier = TIER_NEVER;
  for (size_t i = 0; i < offer->candidate_count; i++) {
    const shk_candidate_t *candidate = &offer->candidates[i];
    const tier_t tier = tier_of(config, offer, candidate);
    if (tier < best_tier ||
        (best != NULL && tier == best_tier &&
         shk_provider_find(candidate->provider) < shk_provider_find(best->provider))) {
      best = candidate;
      best_tier = tier;
    }
  }
  return best;
}

static shk_status_t explain_absence(const shk_transport_config_t *config, const shk_offer_t *offer,
                                    shk_error_t *error) {
  char providers[200] = "";
  char rails[300] = "";
  bool provider_found = false;
  for (size_t i = 0; i < offer->candidate_count; i++) {
    const shk_candidate_t *candidate = &offer->candidates[i];
    list_add(providers, sizeof providers, candidate->provider);
    provider_found = provider_found || is_provider_wanted(config, offer, candidate);
    if (default_tier(config, offer, candidate) != TIER_NEVER) {
      list_add(rails, sizeof rails, candidate->rail.name);
    }
  }
  if (rails[0] != '\0' && config->rails[0] != '\0') {
    return SHK_FAIL(error, SHK_ERR_UNAVAILABLE, "--rails: there is no rail %s; %s has %s",
                    config->rails, config->single_host ? "a run on one host" : "this node", rails);
  }
  const char *option = offer->filter != NULL ? "FI_PROVIDER=" : "";
  const char *value = offer->filter != NULL ? offer->filter : "libfabric";
  if (config->provider[0] != '\0') {
    option = "--provider ";
    value = config->provider;
  }
  if (provider_found) {
    return SHK_FAIL(error, SHK_ERR_UNAVAILABLE, "%s%s: no rail for a run on %s", option, value,
                    config->single_host ? "one host" : "several hosts");
  }
  return SHK_FAIL(error, SHK_ERR_UNAVAILABLE, "%s%s: no such provider works here; there is %s",
                  option, value, providers[0] != '\0' ? providers : "none");
}

/* Keeps the list sorted, with the best address of each NIC. False if it is full. */
static bool insert(shk_selection_t *selection, const shk_candidate_t *candidate) {
  uint32_t place = 0;
  while (place < selection->count &&
         strverscmp(selection->rails[place]->rail.name, candidate->rail.name) < 0) {
    place++;
  }
  if (place < selection->count &&
      strcmp(selection->rails[place]->rail.name, candidate->rail.name) == 0) {
    if (candidate->scope < selection->rails[place]->scope) {
      selection->rails[place] = candidate;
    }
    return true;
  }
  if (selection->count == SHK_MAX_RAILS) {
    return false;
  }
  for (uint32_t i = selection->count++; i > place; i--) {
    selection->rails[i] = selection->rails[i - 1];
  }
  selection->rails[place] = candidate;
  return true;
}

/* As a rail, or as a NIC of another fabric. psm3 offers any NIC, so that says nothing. */
static bool is_offered(const shk_transport_config_t *config, const shk_offer_t *offer,
                       const char *chosen, const char *name) {
  for (size_t i = 0; i < offer->candidate_count; i++) {
    const shk_candidate_t *candidate = &offer->candidates[i];
    if (strcmp(candidate->rail.name, name) == 0 &&
        default_tier(config, offer, candidate) == TIER_RDMA &&
        (strcmp(candidate->provider, chosen) == 0 ||
         shk_provider_find(candidate->provider)->medium == SHK_MEDIUM_RDMA)) {
      return true;
    }
  }
  return false;
}

/* Beside working RDMA rails, a NIC with no link is taken for one that was never cabled. */
static void explain_unused(const shk_transport_config_t *config, const shk_offer_t *offer,
                           shk_selection_t *selection) {
  const bool on_rdma = medium_of(offer, selection->rails[0]) == SHK_MEDIUM_RDMA;
  char names[120] = "";
  bool any_active = false;
  for (size_t i = 0; i < offer->device_count; i++) {
    const shk_rdma_device_t *device = &offer->devices[i];
    if (!on_rdma || (device->active &&
                     !is_offered(config, offer, selection->rails[0]->provider, device->name))) {
      list_add(names, sizeof names, device->name);
      any_active = any_active || device->active;
    }
  }
  if (names[0] != '\0') {
    shk_format(selection->unused_hardware, sizeof selection->unused_hardware, "%s: %s", names,
               any_active ? "libfabric has no provider for it (verbs needs an IP address on the "
                            "NIC, and access to /dev/infiniband)"
                          : "no port is active");
  }
}

shk_status_t shk_select_rails(const shk_transport_config_t *config, const shk_offer_t *offer,
                              shk_selection_t *out, shk_error_t *error) {
  *out = (shk_selection_t){0};
  const shk_candidate_t *best = find_best(config, offer);
  if (best == NULL) {
    return explain_absence(config, offer, error);
  }
  /* It would fail only on meeting a peer, and look like a broken link. */
  if (offer->pins_too_little && shk_provider_find(best->provider)->pins_pools &&
      is_rdma_device(offer, best)) {
    return SHK_FAIL(error, SHK_ERR_UNAVAILABLE,
                    "ulimit -l is under %d MiB, too little for %s; make it unlimited",
                    SHK_LEAST_PINNED_MIB, best->provider);
  }
  const tier_t tier = tier_of(config, offer, best);
  (void)insert(out, best);
  for (size_t i = 0; i < offer->candidate_count; i++) {
    const shk_candidate_t *candidate = &offer->candidates[i];
    if (strcmp(candidate->provider, best->provider) == 0 &&
        tier_of(config, offer, candidate) == tier && !insert(out, candidate)) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d NICs; choose some with --rails",
                      SHK_MAX_RAILS);
    }
  }
  if (!config->single_host && tier != TIER_NAMED && !is_provider_named(config, offer)) {
    explain_unused(config, offer, out);
  }
  return SHK_OK;
}
