#include "cli/checks/device/device.h"

#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/coordinator/coordinator.h"
#include "cli/settings/setters.h"

static const shk_phase_t *const phases[] = {&shk_device_phase, NULL};

shk_exit_t shk_command_device(const shk_settings_t *settings, const char *const *arguments) {
  uint32_t checks = 0;
  shk_error_t error;
  if (shk_settings_device_checks(settings, &checks, &error) != SHK_OK) {
    shk_console_error("device: %s", error.text);
    return SHK_EXIT_USAGE;
  }
  const shk_command_plan_t plan = {.phases = phases, .needs_no_pair = true};
  return shk_coordinate(&plan, settings, arguments);
}
