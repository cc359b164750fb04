/* Reduces the whole fabric to the switches that separate one run's hosts. */
#include <stdlib.h>
#include <string.h>

#include "core/config/topology_graph.h"

enum { WORD_BITS = 64, MOST_MEMBERSHIPS = 1 << 24 };

typedef struct {
  uint32_t index; /* in the graph */
  uint32_t level;
  uint32_t host_count;
  uint32_t alike; /* others of its level that it stands for */
} candidate_t;

typedef struct {
  const shk_topology_t *graph;
  uint32_t host_count;
  uint32_t *leaves; /* for each host */
  candidate_t *candidates;
  uint32_t count;
  uint64_t *below; /* for each switch, a bit for each leaf that is below it and has hosts */
  size_t words;
} view_t;

static uint64_t *leaves_below(const view_t *view, uint32_t index) {
  return view->below + (index * view->words);
}

static bool is_below(const view_t *view, uint32_t leaf, uint32_t index) {
  return leaf != SHK_GRAPH_NONE &&
         ((leaves_below(view, index)[leaf / WORD_BITS] >> (leaf % WORD_BITS)) & 1U) != 0;
}

static void attach_hosts(view_t *view, const shk_hostlist_t *hosts, const char *rail) {
  const shk_topology_t *graph = view->graph;
  for (uint32_t i = 0; i < view->count; i++) {
    view->candidates[i] = (candidate_t){
        .index = i, .level = graph->has_levels ? graph->switches[i].level : SHK_GRAPH_NONE};
  }
  for (uint32_t host = 0; host < view->host_count; host++) {
    const uint32_t leaf = shk_graph_find_leaf(graph, hosts, host, rail);
    view->leaves[host] = leaf;
    if (leaf != SHK_GRAPH_NONE) {
      view->candidates[leaf].level = 0;
      view->candidates[leaf].host_count++;
      leaves_below(view, leaf)[leaf / WORD_BITS] |= UINT64_C(1) << (leaf % WORD_BITS);
    }
  }
}

/* Where the file does not say which way is up, a level is the distance from this run's hosts. So a
 * management node on a spine does not make it a leaf. */
static void propagate_up(view_t *view, uint32_t level) {
  for (size_t i = 0; i < view->graph->cable_count; i++) {
    const candidate_t *lower = &view->candidates[view->graph->cables[i].lower];
    candidate_t *upper = &view->candidates[view->graph->cables[i].upper];
    if (lower->level != level || upper->level <= level) {
      continue;
    }
    upper->level = upper->level == SHK_GRAPH_NONE ? level + 1 : upper->level;
    for (size_t word = 0; word < view->words; word++) {
      uint64_t *known = &leaves_below(view, upper->index)[word];
      for (uint64_t fresh = leaves_below(view, lower->index)[word] & ~*known; fresh != 0;
           fresh &= fresh - 1) {
        const size_t leaf = (word * WORD_BITS) + (size_t)__builtin_ctzll(fresh);
        upper->host_count += view->candidates[leaf].host_count;
      }
      *known |= leaves_below(view, lower->index)[word];
    }
  }
}

/* Leaves stay in the file's order. Above them the largest come first, since they replace those that
 * they cover. */
static int compare_candidates(const void *left, const void *right) {
  const candidate_t *a = left;
  const candidate_t *b = right;
  if (a->level != b->level) {
    return a->level < b->level ? -1 : 1;
  }
  if (a->level > 0 && a->host_count != b->host_count) {
    return a->host_count > b->host_count ? -1 : 1;
  }
  return (a->index > b->index) - (a->index < b->index);
}

static bool covers(const view_t *view, const candidate_t *kept, const candidate_t *other) {
  bool covered = kept->host_count >= other->host_count;
  for (size_t word = 0; covered && word < view->words; word++) {
    covered =
        (leaves_below(view, other->index)[word] & ~leaves_below(view, kept->index)[word]) == 0;
  }
  return covered;
}

static void keep_distinct(view_t *view) {
  qsort(view->candidates, view->count, sizeof *view->candidates, compare_candidates);
  uint32_t kept = 0;
  for (uint32_t i = 0; i < view->count; i++) {
    const candidate_t next = view->candidates[i];
    bool distinct = next.host_count > 0;
    for (uint32_t k = 0; distinct && next.level > 0 && k < kept; k++) {
      distinct = !covers(view, &view->candidates[k], &next);
      view->candidates[k].alike += !distinct && view->candidates[k].level == next.level ? 1 : 0;
    }
    if (distinct) {
      view->candidates[kept++] = next;
    }
  }
  view->count = kept;
}

static bool describe(const view_t *view, const candidate_t *candidate, shk_switch_t *out) {
  const char *name = view->graph->switches[candidate->index].name;
  if (candidate->alike == 0) {
    shk_format(out->name, sizeof out->name, "%s", name);
  } else {
    shk_format(out->name, sizeof out->name, "%.60s and %u more", name, candidate->alike);
  }
  out->level = candidate->level;
  out->hosts = calloc(candidate->host_count, sizeof *out->hosts);
  for (uint32_t host = 0;
       out->hosts != NULL && host < view->host_count && out->host_count < candidate->host_count;
       host++) {
    if (is_below(view, view->leaves[host], candidate->index)) {
      out->hosts[out->host_count++] = host;
    }
  }
  return out->hosts != NULL;
}

static shk_status_t list(const view_t *view, shk_switches_t *out, shk_error_t *error) {
  size_t memberships = 0;
  for (uint32_t i = 0; i < view->count; i++) {
    memberships += view->candidates[i].host_count;
  }
  if (memberships > MOST_MEMBERSHIPS) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "the topology's switches overlap too much to be a tree");
  }
  out->items = calloc((size_t)view->count + 1, sizeof *out->items);
  bool whole = out->items != NULL;
  while (whole && out->count < view->count) {
    whole = describe(view, &view->candidates[out->count], &out->items[out->count]);
    out->count++;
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
  view_t view = {.graph = topology,
                 .host_count = shk_hostlist_count(hosts),
                 .count = topology->keys.count,
                 .words = (topology->keys.count / WORD_BITS) + 1};
  view.leaves = calloc((size_t)view.host_count + 1, sizeof *view.leaves);
  view.candidates = calloc((size_t)view.count + 1, sizeof *view.candidates);
  view.below = calloc(((size_t)view.count + 1) * view.words, sizeof *view.below);
  shk_status_t status = SHK_OK;
  if (view.leaves == NULL || view.candidates == NULL || view.below == NULL) {
    status = SHK_FAIL_NO_MEMORY(error);
  } else {
    attach_hosts(&view, hosts, rail);
    for (uint32_t level = 0; level < SHK_TOPOLOGY_TOP_LEVEL; level++) {
      propagate_up(&view, level);
    }
    keep_distinct(&view);
    status = list(&view, out, error);
  }
  free(view.leaves);
  free(view.candidates);
  free(view.below);
  return status;
}

void shk_switches_free(shk_switches_t *switches) {
  for (uint32_t i = 0; switches->items != NULL && i < switches->count; i++) {
    free(switches->items[i].hosts);
  }
  free(switches->items);
  *switches = (shk_switches_t){0};
}
