/* From the nodes' differences to findings and notes. */
#ifndef CLI_CHECKS_INVENTORY_JUDGE_H
#define CLI_CHECKS_INVENTORY_JUDGE_H

#include "cli/checks/inventory/inventories.h"

/* Also fills in `suspects`. */
shk_status_t shk_inventories_judge(shk_run_t *run, shk_inventories_t *inventories,
                                   shk_error_t *error);

#endif
