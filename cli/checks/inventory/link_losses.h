/* Links of the tested rails that went down at any time between two inventories. */
#ifndef CLI_CHECKS_INVENTORY_LINK_LOSSES_H
#define CLI_CHECKS_INVENTORY_LINK_LOSSES_H

#include "cli/checks/inventory/inventories.h"

/* Adds a finding for each that no finding accounts for yet. */
void shk_inventories_report_link_losses(shk_run_t *run, const shk_inventories_t *before,
                                        const shk_inventories_t *after);

#endif
