/* Groups identical nodes into classes, so that the description does not grow with the cluster. */
#ifndef CLI_CHECKS_INVENTORY_CLASSES_H
#define CLI_CHECKS_INVENTORY_CLASSES_H

#include "cli/checks/inventory/inventories.h"

/* Sets the result's "inventory" section and the check's summary; with `table`, also shows them. */
shk_status_t shk_inventories_describe(shk_run_t *run, const shk_inventories_t *inventories,
                                      bool table, shk_check_t *check, shk_error_t *error);

#endif
