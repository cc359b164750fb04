#include "cli/checks/coll/coll.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/checks/pingpong/pingpong.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/coordinator/coordinator.h"
#include "cli/launch/detect.h"
#include "cli/settings/drop_in.h"
#include "cli/settings/sweep.h"

/* For the pairs that follow up a fault. */
enum { FOLLOW_UP_LATENCY_BYTES = 1024, FOLLOW_UP_ROUNDS = 8 };

static const shk_phase_t *const phases[] = {&shk_coll_phase, NULL};

static bool can_write(const char *path) {
  struct stat about;
  if (stat(path, &about) != 0) {
    char copy[PATH_MAX];
    shk_format(copy, sizeof copy, "%s", path);
    return errno == ENOENT && access(dirname(copy), W_OK | X_OK) == 0;
  }
  errno = EISDIR;
  return !S_ISDIR(about.st_mode) && access(path, W_OK) == 0;
}

static shk_status_t validate_file(const shk_settings_t *settings, const char *const *field,
                                  shk_error_t *error) {
  const shk_phrase_t source = shk_settings_source(settings, (const void *)field);
  if (*field == NULL || can_write(*field)) {
    return SHK_OK;
  }
  shk_error_set_errno(error, "%s: cannot write %s", source.text, *field);
  return SHK_ERR_INVALID;
}

static shk_status_t validate(const shk_settings_t *settings, const shk_placement_t *placement,
                             shk_error_t *error) {
  shk_sweep_t sweep;
  const shk_status_t status = shk_sweep_resolve(settings, placement->ranks, &sweep, error);
  shk_sweep_free(&sweep);
  if (status != SHK_OK || placement->rank != 0) {
    return status;
  }
  SHK_TRY(validate_file(settings, &settings->coll.json_file, error));
  return validate_file(settings, &settings->coll.result_csv, error);
}

static void preview(const shk_settings_t *settings, const shk_placement_t *placement,
                    shk_pool_t *pool, shk_value_t *facts) {
  shk_sweep_t sweep;
  if (shk_sweep_resolve(settings, placement->ranks, &sweep, NULL) == SHK_OK) {
    shk_value_t sizes = shk_value_empty("sizes", SHK_VALUE_LIST);
    for (uint32_t i = 0; i < sweep.size_count; i++) {
      shk_value_append(pool, &sizes, shk_value_integer(NULL, (int64_t)shk_sweep_size(&sweep, i)));
    }
    SHK_PUT(pool, facts, shk_value_text("collective", sweep.name), sizes,
            shk_value_text("sizes_of", sweep.sizes_are_inputs ? "the input" : "the larger buffer"),
            shk_value_integer("iterations", sweep.iterations));
  }
  shk_sweep_free(&sweep);
}

shk_exit_t shk_command_coll(const shk_settings_t *settings, const char *const *arguments) {
  shk_settings_t own = *settings;
  own.sizes = (shk_sizes_t){.count = 1, .bytes = {FOLLOW_UP_LATENCY_BYTES}};
  own.mode = SHK_MODE_HALF;
  own.rounds = FOLLOW_UP_ROUNDS;
  shk_outer_launch_t launch = {0};
  shk_error_t error;
  own.where.local =
      own.where.local || (own.where.hosts == NULL && shk_in_prolog_or_epilog(shk_env_process()));
  shk_status_t status =
      own.where.local ? SHK_OK : shk_outer_launch_detect(shk_env_process(), &launch, &error);
  if (status == SHK_OK) {
    /* A launcher that does not say how many it started may have started several. */
    const uint32_t launched = launch.launcher != NULL && launch.ranks == 0 ? 2 : launch.ranks;
    status = shk_drop_in_apply(&own, shk_env_process(), launched, &error);
  }
  if (status != SHK_OK) {
    shk_console_error("%s", error.text);
    return shk_exit_for(status);
  }
  const shk_command_plan_t plan = {.phases = phases,
                                   .fallback_phase = &shk_pingpong_phase,
                                   .validate = validate,
                                   .preview = preview};
  return shk_coordinate(&plan, &own, arguments);
}
