#include "cli/checks/pingpong/pingpong.h"

#include "cli/commands/commands.h"
#include "cli/coordinator/coordinator.h"

static const shk_phase_t *const phases[] = {&shk_pingpong_phase, NULL};

shk_exit_t shk_command_pingpong(const shk_settings_t *settings, const char *const *arguments) {
  const shk_command_plan_t plan = {.phases = phases, .fallback_phase = &shk_pingpong_phase};
  return shk_coordinate(&plan, settings, arguments);
}
