/* Looks up a result's hosts by label or node name, as another file may spell it. */
#ifndef CORE_BASELINE_HOST_INDEX_H
#define CORE_BASELINE_HOST_INDEX_H

#include "core/config/hostlist.h"
#include "core/config/nameset.h"
#include "core/report/result.h"

SHK_BEGIN_DECLS

#define SHK_NO_HOST UINT32_MAX

typedef struct {
  shk_nameset_t labels;
  shk_hostlist_t *nodes;
  uint32_t *host_of_label;
  uint32_t *host_of_node; /* the first host on each node */
} shk_host_index_t;

/* False for lack of memory. Close it either way. */
bool shk_host_index_open(const shk_result_t *result, shk_host_index_t *host_index);
void shk_host_index_close(shk_host_index_t *host_index);

/* By its label, or by its node's name with or without the domain. `name` may be NULL. */
uint32_t shk_host_index_find(const shk_host_index_t *host_index, const char *name);

SHK_END_DECLS

#endif
