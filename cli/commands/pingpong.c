#include "cli/phases/pingpong/pingpong.h"

#include "cli/commands/commands.h"
#include "cli/run/coordinator.h"

static const shk_phase_t *const phases[] = {&shk_pingpong_phase, NULL};

shk_exit_t shk_command_pingpong(const shk_settings_t *settings, const char *const *arguments) {
  return shk_coordinate(&(shk_plan_t){.phases = phases}, settings, arguments);
}
