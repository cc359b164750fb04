/* Findings of nodes whose latencies, live or saved, contradict the topology. */
#ifndef CORE_IMPORT_WRONG_LEAVES_H
#define CORE_IMPORT_WRONG_LEAVES_H

#include "core/import/measurements.h"

SHK_BEGIN_DECLS

/* Call after the diagnosis, when the samples are of the result's hosts. Such a node's finding
 * replaces those of its long latency. Does nothing if `topology` is NULL. */
void shk_measurements_judge_leaves(const shk_measurements_t *measurements,
                                   const shk_topology_t *topology, shk_result_t *result);

SHK_END_DECLS

#endif
