/* What a topology adds to a result once it has been judged. docs/topology.md has the rules. */
#ifndef CORE_REPORT_CABLING_H
#define CORE_REPORT_CABLING_H

#include "core/config/topology.h"
#include "core/model/result.h"

SHK_BEGIN_DECLS

/* Reports the degraded links and swapped rails that the topology shows, as the cause of a finding
 * where there is one. Then gives each finding of a node or a link its leaf and switch port. Does
 * nothing if `topology` is NULL. */
void shk_result_apply_cabling(shk_result_t *result, const shk_topology_t *topology);

SHK_END_DECLS

#endif
