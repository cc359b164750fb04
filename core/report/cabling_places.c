#include "core/report/cabling_places.h"

enum { MOST_PLACES = 128 }; /* both ends of a link, on every rail */

static bool is_same_place(const shk_link_t *a, const shk_link_t *b) {
  return a->upper_name == b->upper_name && a->upper_port == b->upper_port;
}

void shk_cabling_place_at(const shk_link_t *links, size_t count, shk_finding_t *finding) {
  shk_text_t leaves = {0};
  shk_text_t ports = {0};
  bool is_one_leaf = true;
  bool has_ports = true;
  for (size_t i = 0; i < count; i++) {
    shk_text_add(&leaves, "%s%s", i == 0 ? "" : ", ", links[i].upper_name);
    shk_text_add(&ports, "%s%u", i == 0 ? "" : ", ", links[i].upper_port);
    is_one_leaf = is_one_leaf && links[i].upper_name == links[0].upper_name;
    has_ports = has_ports && links[i].upper_port > 0;
  }
  const char *listed = is_one_leaf && count > 0 ? links[0].upper_name : shk_text_get(&leaves);
  if (!shk_copy_text(finding->leaf, sizeof finding->leaf, listed) && count > 0) {
    shk_format(finding->leaf, sizeof finding->leaf, "%.60s and %zu more", links[0].upper_name,
               count - 1);
  } else if (has_ports && ports.length < sizeof finding->switch_port) {
    (void)shk_copy_text(finding->switch_port, sizeof finding->switch_port, shk_text_get(&ports));
  }
  shk_text_free(&leaves);
  shk_text_free(&ports);
}

/* Returns the new count. */
static size_t add_place(const shk_cabling_t *cabling, uint32_t host, const char *nic,
                        shk_link_t *places, size_t count) {
  if (count == MOST_PLACES || host >= shk_hostlist_count(cabling->nodes) ||
      !shk_topology_host_link(cabling->topology, cabling->nodes, host, nic, &places[count])) {
    return count;
  }
  for (size_t i = 0; i < count; i++) {
    if (is_same_place(&places[i], &places[count])) {
      return count;
    }
  }
  return count + 1;
}

/* A finding without a rail is on all that were used. */
void shk_cabling_place(const shk_cabling_t *cabling, shk_finding_t *finding) {
  if ((finding->kind != SHK_KIND_NODE && finding->kind != SHK_KIND_LINK) ||
      finding->leaf[0] != '\0') {
    return;
  }
  shk_link_t places[MOST_PLACES];
  size_t count = 0;
  const char *own = shk_value_find_text(&finding->evidence, "nic"); /* the node's name for it */
  const char *nic = own[0] != '\0' ? own : finding->rail;
  const bool on_all = nic[0] == '\0' && cabling->nics.count > 0;
  for (uint32_t i = 0; i < finding->host_count; i++) {
    for (size_t k = 0; k < (on_all ? cabling->nics.count : 1); k++) {
      count = add_place(cabling, finding->hosts[i], on_all ? cabling->nics.items[k] : nic, places,
                        count);
    }
  }
  shk_cabling_place_at(places, count, finding);
}
