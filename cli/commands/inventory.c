#include "cli/checks/inventory/inventory.h"

#include "cli/commands/commands.h"
#include "cli/coordinator/coordinator.h"

static const shk_phase_t *const phases[] = {&shk_inventory_phase, NULL};

shk_exit_t shk_command_inventory(const shk_settings_t *settings, const char *const *arguments) {
  const shk_command_plan_t plan = {.phases = phases, .needs_no_pair = true};
  return shk_coordinate(&plan, settings, arguments);
}
