/* Reduces the whole fabric to the switches that separate one run's hosts. */
#include <stdlib.h>
#include <string.h>

#include "core/config/topology_view.h"

enum { WORD_BITS = 64, MOST_MEMBERSHIPS = 1 << 24 };

static uint64_t *leaves_below(const shk_view_t *view, uint32_t index) {
  return view->below + (index * view->words);
}

static bool is_below(const shk_view_t *view, uint32_t leaf, uint32_t index) {
  return leaf != SHK_GRAPH_NONE &&
         ((leaves_below(view, index)[leaf / WORD_BITS] >> (leaf % WORD_BITS)) & 1U) != 0;
}

static void attach_hosts(shk_view_t *view, const shk_hostlist_t *hosts, const char *rail) {
  const shk_topology_t *graph = view->graph;
  for (uint32_t i = 0; i < view->count; i++) {
    view->switches[i] = (shk_view_switch_t){
        .index = i, .level = graph->has_levels ? graph->switches[i].level : SHK_GRAPH_NONE};
  }
  for (uint32_t host = 0; host < view->host_count; host++) {
    const uint32_t leaf = shk_graph_find_leaf(graph, hosts, host, rail);
    view->leaves[host] = leaf;
    if (leaf != SHK_GRAPH_NONE) {
      view->switches[leaf].level = 0;
      view->switches[leaf].host_count++;
      leaves_below(view, leaf)[leaf / WORD_BITS] |= UINT64_C(1) << (leaf % WORD_BITS);
    }
  }
}

/* Where the file does not say which way is up, a level is the distance from this run's hosts. So a
 * management node on a spine does not make it a leaf. */
static void propagate_up(shk_view_t *view, uint32_t level) {
  for (size_t i = 0; i < view->graph->cable_count; i++) {
    const shk_view_switch_t *lower = &view->switches[view->graph->cables[i].lower];
    shk_view_switch_t *upper = &view->switches[view->graph->cables[i].upper];
    if (lower->level != level || upper->level <= level) {
      continue;
    }
    upper->level = upper->level == SHK_GRAPH_NONE ? level + 1 : upper->level;
    for (size_t word = 0; word < view->words; word++) {
      uint64_t *known = &leaves_below(view, upper->index)[word];
      for (uint64_t fresh = leaves_below(view, lower->index)[word] & ~*known; fresh != 0;
           fresh &= fresh - 1) {
        const size_t leaf = (word * WORD_BITS) + (size_t)__builtin_ctzll(fresh);
        upper->host_count += view->switches[leaf].host_count;
      }
      *known |= leaves_below(view, lower->index)[word];
    }
  }
}

shk_view_t *shk_view_create(const shk_topology_t *topology, const shk_hostlist_t *hosts,
                            const char *rail) {
  shk_view_t *view = calloc(1, sizeof *view);
  if (view == NULL) {
    return NULL;
  }
  *view = (shk_view_t){.graph = topology,
                       .host_count = shk_hostlist_count(hosts),
                       .count = topology->keys.count,
                       .words = (topology->keys.count / WORD_BITS) + 1};
  view->leaves = calloc((size_t)view->host_count + 1, sizeof *view->leaves);
  view->switches = calloc((size_t)view->count + 1, sizeof *view->switches);
  view->below = calloc(((size_t)view->count + 1) * view->words, sizeof *view->below);
  if (view->leaves == NULL || view->switches == NULL || view->below == NULL) {
    shk_view_destroy(view);
    return NULL;
  }
  attach_hosts(view, hosts, rail);
  for (uint32_t level = 0; level < SHK_TOPOLOGY_TOP_LEVEL; level++) {
    propagate_up(view, level);
  }
  return view;
}

void shk_view_destroy(shk_view_t *view) {
  if (view != NULL) {
    free(view->leaves);
    free(view->switches);
    free(view->below);
    free(view);
  }
}

/* Leaves stay in the file's order. Above them the largest come first, since they replace those that
 * they cover. */
static int compare_candidates(const void *left, const void *right) {
  const shk_view_switch_t *a = left;
  const shk_view_switch_t *b = right;
  if (a->level != b->level) {
    return a->level < b->level ? -1 : 1;
  }
  if (a->level > 0 && a->host_count != b->host_count) {
    return a->host_count > b->host_count ? -1 : 1;
  }
  return (a->index > b->index) - (a->index < b->index);
}

static bool covers(const shk_view_t *view, const shk_view_switch_t *kept,
                   const shk_view_switch_t *other) {
  bool covered = kept->host_count >= other->host_count;
  for (size_t word = 0; covered && word < view->words; word++) {
    covered =
        (leaves_below(view, other->index)[word] & ~leaves_below(view, kept->index)[word]) == 0;
  }
  return covered;
}

static void keep_distinct(shk_view_t *view) {
  qsort(view->switches, view->count, sizeof *view->switches, compare_candidates);
  uint32_t kept = 0;
  for (uint32_t i = 0; i < view->count; i++) {
    const shk_view_switch_t next = view->switches[i];
    bool distinct = next.host_count > 0;
    for (uint32_t k = 0; distinct && next.level > 0 && k < kept; k++) {
      distinct = !covers(view, &view->switches[k], &next);
      view->switches[k].alike += !distinct && view->switches[k].level == next.level ? 1 : 0;
    }
    if (distinct) {
      view->switches[kept++] = next;
    }
  }
  view->count = kept;
}

shk_switch_t shk_view_describe(const shk_view_t *view, const shk_view_switch_t *entry) {
  const char *name = view->graph->switches[entry->index].name;
  shk_switch_t out = {.level = entry->level, .hosts = calloc(entry->host_count, sizeof *out.hosts)};
  if (entry->alike == 0) {
    shk_format(out.name, sizeof out.name, "%s", name);
  } else {
    shk_format(out.name, sizeof out.name, "%.60s and %u more", name, entry->alike);
  }
  for (uint32_t host = 0;
       out.hosts != NULL && host < view->host_count && out.host_count < entry->host_count; host++) {
    if (is_below(view, view->leaves[host], entry->index)) {
      out.hosts[out.host_count++] = host;
    }
  }
  return out;
}

static shk_status_t list(const shk_view_t *view, shk_switches_t *out, shk_error_t *error) {
  size_t memberships = 0;
  for (uint32_t i = 0; i < view->count; i++) {
    memberships += view->switches[i].host_count;
  }
  if (memberships > MOST_MEMBERSHIPS) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "the topology's switches overlap too much to be a tree");
  }
  out->items = calloc((size_t)view->count + 1, sizeof *out->items);
  bool whole = out->items != NULL;
  while (whole && out->count < view->count) {
    out->items[out->count] = shk_view_describe(view, &view->switches[out->count]);
    whole = out->items[out->count++].hosts != NULL;
  }
  if (!whole) {
    shk_switches_free(out);
    return SHK_FAIL_NO_MEMORY(error);
  }
  return SHK_OK;
}

shk_status_t shk_topology_switches(const shk_topology_t *topology, const shk_hostlist_t *hosts,
                                   const char *rail, shk_switches_t *out, shk_error_t *error) {
  *out = (shk_switches_t){0};
  if (topology == NULL) {
    return SHK_OK;
  }
  shk_view_t *view = shk_view_create(topology, hosts, rail);
  if (view == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  keep_distinct(view);
  const shk_status_t status = list(view, out, error);
  shk_view_destroy(view);
  return status;
}

void shk_switches_free(shk_switches_t *switches) {
  for (uint32_t i = 0; switches->items != NULL && i < switches->count; i++) {
    free(switches->items[i].hosts);
  }
  free(switches->items);
  *switches = (shk_switches_t){0};
}
