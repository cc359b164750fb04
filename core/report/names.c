/* The result's hosts, as people and scripts name them. */
#include <string.h>

#include "core/config/hostlist.h"
#include "core/report/result.h"

static bool add_node(shk_hostlist_t *list, const char *node, size_t domain) {
  char name[SHK_HOST_NAME_SIZE];
  if (node == NULL) {
    return true;
  }
  shk_format(name, sizeof name, "%.*s", (int)(strlen(node) - domain), node);
  return list != NULL && shk_hostlist_add(list, name, NULL) == SHK_OK;
}

size_t shk_result_shared_domain(const shk_result_t *result) {
  return result->domain == NULL ? 0 : strlen(result->domain);
}

void shk_result_show_host(const shk_result_t *result, uint32_t host, size_t domain,
                          shk_text_t *out) {
  const shk_host_t *entry = &result->hosts[host];
  const size_t length = entry->node == NULL ? 0 : strlen(entry->node);
  shk_text_add(out, "%.*s%s", (int)(length == 0 ? 0 : length - domain), entry->label,
               entry->label + length);
}

static void finish_list(shk_hostlist_t *list, bool whole, shk_text_t *out) {
  if (whole) {
    shk_hostlist_compress(list, out);
  } else {
    out->failed = true;
  }
  shk_hostlist_destroy(list);
}

void shk_result_list_hosts(const shk_result_t *result, const uint32_t *hosts, uint32_t count,
                           bool for_display, shk_text_t *out) {
  const size_t domain = for_display ? shk_result_shared_domain(result) : 0;
  shk_hostlist_t *list = shk_hostlist_create();
  bool whole = list != NULL;
  for (uint32_t i = 0; i < count; i++) {
    whole = whole && add_node(list, result->hosts[hosts[i]].node, domain);
  }
  finish_list(list, whole, out);
}

static int gravity(shk_host_state_t state) {
  return state == SHK_HOST_HEALTHY ? -1 : (int)state;
}

static bool is_same_node(const shk_host_t *a, const shk_host_t *b) {
  return a->node != NULL && b->node != NULL && strcmp(a->node, b->node) == 0;
}

/* The ranks of a node stand next to each other. */
void shk_result_list_nodes(const shk_result_t *result, shk_host_state_t state, bool for_display,
                           shk_text_t *out) {
  const size_t domain = for_display ? shk_result_shared_domain(result) : 0;
  shk_hostlist_t *list = shk_hostlist_create();
  bool whole = list != NULL;
  for (uint32_t first = 0, next = 0; first < result->host_count; first = next) {
    int gravest = gravity(shk_result_host_state(result, first));
    for (next = first + 1;
         next < result->host_count && is_same_node(&result->hosts[first], &result->hosts[next]);
         next++) {
      const int own = gravity(shk_result_host_state(result, next));
      gravest = SHK_MAX(gravest, own);
    }
    if (gravest == gravity(state)) {
      whole = whole && add_node(list, result->hosts[first].node, domain);
    }
  }
  finish_list(list, whole, out);
}
