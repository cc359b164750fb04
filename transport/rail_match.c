#include "transport/rail_match.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  shk_rail_t rail;
  uint32_t votes; /* of the leading name, in a Boyer-Moore majority vote */
} cluster_rail_t;

/* For each of the cluster's rails, one node's NIC. */
typedef struct {
  uint8_t nic[SHK_MAX_RAILS];
  uint8_t gpu[SHK_MAX_RAILS];
  uint8_t is_busy[SHK_MAX_RAILS];
  uint8_t is_extra[SHK_MAX_RAILS];
  uint32_t gpus; /* that chose a NIC */
  uint32_t working_nics;
  char model[sizeof((shk_transport_info_t){0}.model)];
  uint64_t is_unhealthy;       /* a bit for each of the node's NICs */
  shk_rail_t *unhealthy_ports; /* those that are, in its order */
  shk_own_nic_t *own_nics;     /* all, in its order */
  uint64_t network_namespace;
} pairing_t;

_Static_assert(SHK_MAX_RAILS <= 64, "each NIC has a bit");

struct shk_rail_match {
  uint32_t count;
  cluster_rail_t rails[SHK_MAX_RAILS]; /* as first seen */
  uint8_t by_name[SHK_MAX_RAILS];
  uint32_t node_count;
  pairing_t nodes[];
};

typedef const char *key_fn(const shk_rail_t *rail);

static const char *subnet_of(const shk_rail_t *rail) {
  return rail->subnet;
}
static const char *pci_of(const shk_rail_t *rail) {
  return rail->pci;
}
static const char *any_key(const shk_rail_t *rail) {
  (void)rail;
  return "any";
}

static bool are_alike(key_fn *key, const shk_rail_t *a, const shk_rail_t *b) {
  return !a->is_spare && !b->is_spare && a->turn == b->turn && strcmp(key(a), key(b)) == 0;
}

shk_status_t shk_rail_match_create(uint32_t nodes, shk_rail_match_t **out, shk_error_t *error) {
  *out = calloc(1, sizeof **out + (nodes * sizeof(pairing_t)));
  if (*out == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  (*out)->node_count = nodes;
  for (uint32_t node = 0; node < nodes; node++) {
    memset((*out)->nodes[node].nic, SHK_NO_RAIL, SHK_MAX_RAILS);
  }
  return SHK_OK;
}

void shk_rail_match_destroy(shk_rail_match_t *match) {
  for (uint32_t node = 0; match != NULL && node < match->node_count; node++) {
    free(match->nodes[node].unhealthy_ports);
    free(match->nodes[node].own_nics);
  }
  free(match);
}

static bool is_paired(const pairing_t *pairing, uint32_t nic) {
  return memchr(pairing->nic, (int)nic, sizeof pairing->nic) != NULL;
}

/* Matches each unmatched NIC to an unmatched rail with the same key, where the key is unique on
 * both sides. Returns how many it matched. */
static uint32_t pair_by(key_fn *key, const shk_rail_match_t *match,
                        const shk_transport_info_t *info, pairing_t *pairing) {
  uint32_t paired = 0;
  for (uint32_t nic = 0; nic < info->rail_count; nic++) {
    const shk_rail_t *own = &info->rails[nic];
    uint32_t nics = 0;
    uint32_t rails = 0;
    uint32_t found = 0;
    for (uint32_t other = 0; other < info->rail_count; other++) {
      nics += are_alike(key, &info->rails[other], own) ? 1 : 0;
    }
    for (uint32_t rail = 0; rail < match->count; rail++) {
      if (pairing->nic[rail] == SHK_NO_RAIL && are_alike(key, &match->rails[rail].rail, own)) {
        rails++;
        found = rail;
      }
    }
    if (key(own)[0] != '\0' && nics == 1 && rails == 1 && !is_paired(pairing, nic)) {
      pairing->nic[found] = (uint8_t)nic;
      paired++;
    }
  }
  return paired;
}

static void pair(const shk_rail_match_t *match, const shk_transport_info_t *info,
                 pairing_t *pairing) {
  (void)pair_by(subnet_of, match, info, pairing);
  /* Between two models of server, PCI positions agree only by accident. */
  pairing_t by_name = *pairing;
  const uint32_t named = pair_by(shk_rail_nic, match, info, &by_name);
  if (pair_by(pci_of, match, info, pairing) < named) {
    *pairing = by_name;
  }
  (void)pair_by(shk_rail_nic, match, info, pairing);
  (void)pair_by(any_key, match, info, pairing);
}

static void join(cluster_rail_t *rail, const shk_rail_t *nic) {
  /* A port that is down shows neither its subnet nor its rate. */
  if (rail->votes == 0 ||
      (rail->rail.is_down && strcmp(shk_rail_nic(&rail->rail), shk_rail_nic(nic)) == 0)) {
    rail->rail = *nic;
  }
  rail->votes = strcmp(rail->rail.name, nic->name) == 0 ? rail->votes + 1 : rail->votes - 1;
}

static void sort_by_name(shk_rail_match_t *match) {
  for (uint32_t rail = 0; rail < match->count; rail++) {
    const char *name = match->rails[rail].rail.name;
    uint32_t place = rail;
    while (place > 0 && strverscmp(match->rails[match->by_name[place - 1]].rail.name, name) > 0) {
      match->by_name[place] = match->by_name[place - 1];
      place--;
    }
    match->by_name[place] = (uint8_t)rail;
  }
}

static shk_status_t keep_unhealthy_ports(const shk_transport_info_t *info, pairing_t *pairing,
                                         shk_error_t *error) {
  uint32_t count = 0;
  for (uint32_t nic = 0; nic < info->rail_count; nic++) {
    count += shk_rail_is_healthy(&info->rails[nic]) ? 0 : 1;
  }
  if (count == 0) {
    return SHK_OK;
  }
  pairing->unhealthy_ports = calloc(count, sizeof *pairing->unhealthy_ports);
  if (pairing->unhealthy_ports == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  for (uint32_t nic = 0, kept = 0; nic < info->rail_count; nic++) {
    if (!shk_rail_is_healthy(&info->rails[nic])) {
      pairing->is_unhealthy |= UINT64_C(1) << nic;
      pairing->unhealthy_ports[kept++] = info->rails[nic];
    }
  }
  return SHK_OK;
}

static shk_status_t keep_own_nics(const shk_transport_info_t *info, pairing_t *pairing,
                                  shk_error_t *error) {
  pairing->own_nics = calloc((size_t)info->rail_count + 1, sizeof *pairing->own_nics);
  if (pairing->own_nics == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  for (uint32_t nic = 0; nic < info->rail_count; nic++) {
    shk_own_nic_t *own = &pairing->own_nics[nic];
    memcpy(own->name, shk_rail_nic(&info->rails[nic]), sizeof own->name);
    memcpy(own->subnet, info->rails[nic].subnet, sizeof own->subnet);
    memcpy(own->address, info->rails[nic].address, sizeof own->address);
  }
  pairing->network_namespace = info->network_namespace;
  return SHK_OK;
}

shk_status_t shk_rail_match_add(shk_rail_match_t *match, uint32_t node,
                                const shk_transport_info_t *info, shk_error_t *error) {
  if (node >= match->node_count || info->rail_count > SHK_MAX_RAILS) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "node %u or its rails are out of range", node);
  }
  shk_status_t status = SHK_OK;
  pairing_t *pairing = &match->nodes[node];
  SHK_TRY(keep_unhealthy_ports(info, pairing, error));
  SHK_TRY(keep_own_nics(info, pairing, error));
  pairing->working_nics = info->working_nics;
  memcpy(pairing->model, info->model, sizeof pairing->model);
  pair(match, info, pairing);
  for (uint32_t nic = 0; nic < info->rail_count; nic++) {
    pairing->gpus += info->rails[nic].is_extra ? 0 : 1;
    if (is_paired(pairing, nic) || info->rails[nic].is_spare) {
      continue;
    }
    if (match->count < SHK_MAX_RAILS) {
      pairing->nic[match->count++] = (uint8_t)nic;
    } else {
      status = SHK_FAIL(error, SHK_ERR_INVALID,
                        "the nodes' NICs make more than %d rails; choose some with --rails",
                        SHK_MAX_RAILS);
    }
  }
  for (uint32_t rail = 0; rail < match->count; rail++) {
    if (pairing->nic[rail] != SHK_NO_RAIL) {
      join(&match->rails[rail], &info->rails[pairing->nic[rail]]);
      pairing->gpu[rail] = (uint8_t)info->rails[pairing->nic[rail]].gpu;
      pairing->is_busy[rail] = info->rails[pairing->nic[rail]].is_busy;
      pairing->is_extra[rail] = info->rails[pairing->nic[rail]].is_extra;
    }
  }
  sort_by_name(match);
  return status;
}

uint32_t shk_rail_match_count(const shk_rail_match_t *match) {
  return match->count;
}

const shk_rail_t *shk_rail_match_rail(const shk_rail_match_t *match, uint32_t rail) {
  return &match->rails[match->by_name[rail]].rail;
}

uint32_t shk_rail_match_local(const shk_rail_match_t *match, uint32_t node, uint32_t rail) {
  return match->nodes[node].nic[match->by_name[rail]];
}

const shk_own_nic_t *shk_rail_match_nic(const shk_rail_match_t *match, uint32_t node,
                                        uint32_t rail) {
  const uint32_t own = shk_rail_match_local(match, node, rail);
  return own == SHK_NO_RAIL ? NULL : &match->nodes[node].own_nics[own];
}

uint64_t shk_rail_match_namespace(const shk_rail_match_t *match, uint32_t node) {
  return match->nodes[node].network_namespace;
}

uint32_t shk_rail_match_gpu(const shk_rail_match_t *match, uint32_t node, uint32_t rail) {
  return match->nodes[node].gpu[match->by_name[rail]];
}

bool shk_rail_match_is_busy(const shk_rail_match_t *match, uint32_t node, uint32_t rail) {
  return match->nodes[node].is_busy[match->by_name[rail]] == 1;
}

bool shk_rail_match_borrows_gpu(const shk_rail_match_t *match, uint32_t node, uint32_t rail) {
  return match->nodes[node].is_extra[match->by_name[rail]] == 1;
}

uint32_t shk_rail_match_gpu_count(const shk_rail_match_t *match, uint32_t node) {
  return match->nodes[node].gpus;
}

/* The ports of one device share its PCI address. */
static bool is_same_nic(const shk_rail_t *a, const shk_rail_t *b) {
  return strcmp(shk_rail_nic(a), shk_rail_nic(b)) == 0 ||
         (a->pci[0] != '\0' && strcmp(a->pci, b->pci) == 0 &&
          (a->lacks_driver || strchr(a->name, ':') == NULL));
}

const shk_rail_t *shk_rail_match_unhealthy(const shk_rail_match_t *match, uint32_t node,
                                           uint32_t rail) {
  const pairing_t *pairing = &match->nodes[node];
  const uint32_t own = shk_rail_match_local(match, node, rail);
  const shk_rail_t *port = pairing->unhealthy_ports;
  for (uint32_t nic = 0; nic < SHK_MAX_RAILS && pairing->is_unhealthy >> nic != 0; nic++) {
    if ((pairing->is_unhealthy >> nic & 1U) == 0) {
      continue;
    }
    if (own == SHK_NO_RAIL ? is_same_nic(port, shk_rail_match_rail(match, rail)) : own == nic) {
      return port;
    }
    port++;
  }
  return NULL;
}

const shk_rail_t *shk_rail_match_down(const shk_rail_match_t *match, uint32_t node, uint32_t rail) {
  const shk_rail_t *port = shk_rail_match_unhealthy(match, node, rail);
  return port != NULL && port->is_down ? port : NULL;
}

bool shk_rail_match_model_has(const shk_rail_match_t *match, uint32_t node, uint32_t rail) {
  const char *model = match->nodes[node].model;
  for (uint32_t other = 0; other < match->node_count && model[0] != '\0'; other++) {
    if (shk_rail_match_local(match, other, rail) != SHK_NO_RAIL &&
        strcmp(match->nodes[other].model, model) == 0) {
      return true;
    }
  }
  return false;
}

uint32_t shk_rail_match_working_nics(const shk_rail_match_t *match, uint32_t node) {
  return match->nodes[node].working_nics;
}
