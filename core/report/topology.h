/* Applies a topology to a result's nodes. */
#ifndef CORE_REPORT_TOPOLOGY_H
#define CORE_REPORT_TOPOLOGY_H

#include "core/config/topology.h"
#include "core/model/result.h"

SHK_BEGIN_DECLS

/* Appends a sentence about the nodes that the topology lacks on that rail, if there are any. */
void shk_topology_describe_unplaced(const shk_topology_t *topology, const shk_hostlist_t *nodes,
                                    const char *rail, shk_text_t *out);

/* As shk_topology_switches(), with a note of the nodes that the topology lacks. */
shk_status_t shk_result_place_nodes(shk_result_t *result, const shk_topology_t *topology,
                                    const shk_hostlist_t *nodes, const char *rail,
                                    shk_switches_t *out, shk_error_t *error);

SHK_END_DECLS

#endif
