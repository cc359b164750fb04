/* A result's nodes, where its hosts may be whole nodes, ranks, or both after a merge. */
#ifndef CORE_REPORT_NODES_H
#define CORE_REPORT_NODES_H

#include "core/config/nameset.h"
#include "core/report/result.h"

SHK_BEGIN_DECLS

#define SHK_NO_NODE UINT32_MAX

typedef struct {
  shk_nameset_t names;      /* in the order of their first hosts */
  shk_host_state_t *states; /* for each node, the worst state of its hosts */
  uint32_t *of_host;        /* SHK_NO_NODE for a rank that never said where it is */
} shk_nodes_t;

/* Returns false, with nothing to free, if memory runs out. */
bool shk_nodes_gather(const shk_result_t *result, shk_nodes_t *nodes);
void shk_nodes_free(shk_nodes_t *nodes);

/* Whether the hosts are the ranks of one node. */
bool shk_hosts_are_ranks(const shk_result_t *result);

SHK_END_DECLS

#endif
