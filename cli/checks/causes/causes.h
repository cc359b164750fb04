/* Small experiments that name the cause of a finding. docs/causes.md describes them. */
#ifndef CLI_CHECKS_CAUSES_CAUSES_H
#define CLI_CHECKS_CAUSES_CAUSES_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* For the findings from `first` on, while each still has the name of one of the network's rails.
 * Several may be replaced by one. Sends nothing if no experiment could explain any of them. */
void shk_name_causes(shk_run_t *run, size_t first);

SHK_END_DECLS

#endif
