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

static bool is_rdma_device(const shk_offer_t *offer, const shk_candidate_t *candidate) {
  return shk_rail_list_has(offer->rdma->devices, candidate->rail.name);
}

const shk_rail_t *shk_select_find_port(const shk_rdma_rails_t *rdma, const char *device) {
  for (uint32_t i = 0; i < rdma->count; i++) {
    if (strcmp(rdma->rails[i].device, device) == 0 && !rdma->rails[i].rail.is_down) {
      return &rdma->rails[i].rail;
    }
  }
  return NULL;
}

uint32_t shk_select_kinds(const shk_transport_config_t *config, const char *filter) {
  const char *names = config->provider[0] != '\0' ? config->provider : filter;
  if (names == NULL || names[0] == '^') {
    return SHK_RDMA_ALL_KINDS;
  }
  uint32_t kinds = 0;
  char name[SHK_RAIL_NAME_SIZE];
  while (shk_rail_list_next(&names, name)) {
    kinds |= shk_provider_rdma_kinds(name);
  }
  return kinds;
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

/* Which of the kernel's RDMA devices are rails is decided as for every transport. */
static bool is_ruled_out(const shk_transport_config_t *config, const shk_offer_t *offer,
                         const shk_candidate_t *candidate) {
  return medium_of(offer, candidate) == SHK_MEDIUM_RDMA && is_rdma_device(offer, candidate) &&
         (shk_select_find_port(offer->rdma, candidate->rail.name) == NULL ||
          !(offer->rdma->is_fabric || is_provider_named(config, offer)));
}

static tier_t tier_of(const shk_transport_config_t *config, const shk_offer_t *offer,
                      const shk_candidate_t *candidate) {
  const tier_t tier = default_tier(config, offer, candidate);
  if (is_ruled_out(config, offer, candidate)) {
    return TIER_NEVER;
  }
  if (tier != TIER_NEVER && config->rails[0] != '\0') {
    const char *name = candidate->rail.name;
    const bool is_named =
        shk_rail_list_has(config->rails, name) || shk_rail_list_has_port(config->rails, name, 1);
    return is_named ? TIER_NAMED : TIER_NEVER;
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
    shk_rail_list_add(providers, sizeof providers, candidate->provider);
    provider_found = provider_found || is_provider_wanted(config, offer, candidate);
    if (default_tier(config, offer, candidate) != TIER_NEVER) {
      shk_rail_list_add(rails, sizeof rails, candidate->rail.name);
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

static bool is_selected(const shk_selection_t *selection, const char *device) {
  for (uint32_t i = 0; i < selection->count && selection->is_rdma; i++) {
    if (strcmp(selection->rails[i]->rail.name, device) == 0) {
      return true;
    }
  }
  return false;
}

static void explain_unused(const shk_rdma_rails_t *rdma, shk_selection_t *selection) {
  char names[120] = "";
  for (uint32_t i = 0; i < rdma->count && rdma->is_fabric; i++) {
    if (!rdma->rails[i].rail.is_down && !is_selected(selection, rdma->rails[i].device)) {
      shk_rail_list_add(names, sizeof names, rdma->rails[i].device);
    }
  }
  if (names[0] != '\0') {
    shk_format(selection->unused_hardware, sizeof selection->unused_hardware,
               "%s: libfabric has no provider for it (verbs needs an IP address on the NIC, and "
               "access to /dev/infiniband)",
               names);
  } else if (rdma->hidden[0] != '\0') {
    shk_format(selection->unused_hardware, sizeof selection->unused_hardware,
               "%s: no file in /dev/infiniband; load the driver, give the container its RDMA "
               "devices, or use --provider tcp",
               rdma->hidden);
  } else if (!rdma->is_fabric && rdma->count > 0) {
    shk_format(selection->left_out, sizeof selection->left_out,
               "%.200s (for management, or not set up for RDMA)", rdma->devices);
  }
}

/* If every port of the fabric is down, no other network may be tested instead. Working ports are
 * listed first. */
static bool is_fabric_down(const shk_transport_config_t *config, const shk_offer_t *offer) {
  const shk_rdma_rails_t *rdma = offer->rdma;
  return rdma->is_fabric && rdma->count > 0 && rdma->rails[0].rail.is_down &&
         (!config->single_host || config->rails[0] != '\0' || is_provider_named(config, offer));
}

shk_status_t shk_select_rails(const shk_transport_config_t *config, const shk_offer_t *offer,
                              shk_selection_t *out, shk_error_t *error) {
  *out = (shk_selection_t){0};
  if (is_fabric_down(config, offer)) {
    out->is_rdma = true;
    return SHK_OK;
  }
  const shk_candidate_t *best = find_best(config, offer);
  if (best == NULL) {
    return explain_absence(config, offer, error);
  }
  const tier_t tier = tier_of(config, offer, best);
  out->is_rdma = medium_of(offer, best) == SHK_MEDIUM_RDMA;
  (void)insert(out, best);
  for (size_t i = 0; i < offer->candidate_count; i++) {
    const shk_candidate_t *candidate = &offer->candidates[i];
    if (strcmp(candidate->provider, best->provider) == 0 &&
        tier_of(config, offer, candidate) == tier && !insert(out, candidate)) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d NICs; choose some with --rails",
                      SHK_MAX_RAILS);
    }
  }
  /* A root that only describes hardware, for the inventory, has no device that could be used. */
  const bool has_devices =
      config->root[0] == '\0' || offer->rdma->has_verbs || offer->rdma->hidden[0] != '\0';
  if (has_devices && !config->single_host && tier != TIER_NAMED &&
      !is_provider_named(config, offer)) {
    explain_unused(offer->rdma, out);
  }
  return SHK_OK;
}
