#include "cli/settings/sweep.h"

#include <string.h>

#include "cli/settings/coll_setters.h"
#include "cli/settings/sweep_parts.h"

enum { USUAL_ITERATIONS = 10, NCCL_TESTS_ITERATIONS = 20 };

static shk_status_t resolve_test(const shk_settings_t *settings, shk_sweep_t *sweep,
                                 shk_error_t *error) {
  const char *name = settings->coll.test == NULL ? "broadcast" : settings->coll.test;
  if (settings->operand_count > 0) {
    SHK_TRY(
        shk_set_test(&(shk_option_value_t){.text = settings->operands[0]}, (void *)&name, error));
  }
  sweep->collective = SHK_SEND_RECV;
  sweep->validates_scale = !shk_collective_find(name, &sweep->collective);
  const shk_collective_info_t *info = shk_collective_info(sweep->collective);
  sweep->name = sweep->validates_scale ? SHK_SCALE_VALIDATION : info->name;
  sweep->routing = strcmp(name, "send_recv") == 0 ? SHK_ROUTING_BOXES : SHK_ROUTING_RING;
  sweep->ops = info->reduces ? settings->coll.ops : 1U << (unsigned)SHK_OP_SUM;
  return SHK_OK;
}

static void resolve_timing(const shk_settings_t *settings, bool as_hccl_demo, shk_sweep_t *sweep) {
  const shk_coll_options_t *options = &settings->coll;
  sweep->iterations = options->iterations;
  if (sweep->iterations == 0) {
    sweep->iterations =
        options->style == SHK_STYLE_NCCL_TESTS ? NCCL_TESTS_ITERATIONS : USUAL_ITERATIONS;
  }
  /* A root that only sends has finished before its data has arrived. */
  const shk_average_t of_hccl_demo =
      shk_collective_info(sweep->collective)->input.root_only ? SHK_AVERAGE_MOST : SHK_AVERAGE_ROOT;
  sweep->average = options->style == SHK_STYLE_HCCL_DEMO ? of_hccl_demo : SHK_AVERAGE_MEAN;
  if (shk_settings_given(settings, &options->average)) {
    sweep->average = (shk_average_t)options->average;
  }
  sweep->rotates = !options->same_buffers &&
                   (as_hccl_demo || shk_settings_given(settings, &options->same_buffers));
  sweep->in_place = options->style != SHK_STYLE_HCCL_DEMO && sweep->routing != SHK_ROUTING_LIST &&
                    !sweep->validates_scale;
}

static shk_status_t limit_rows(const shk_settings_t *settings, const shk_sweep_t *sweep,
                               uint32_t groups, shk_error_t *error) {
  const double rows = (double)sweep->size_count * __builtin_popcount(settings->coll.types) *
                      __builtin_popcount(sweep->ops) * sweep->root_count *
                      SHK_MAX(settings->coll.cycles, 1U) * groups;
  if (rows > SHK_MAX_SWEEP_ROWS) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "the sizes, types, operations, roots, groups and --run_cycles make %.0f "
                    "measurements, and the limit is %d",
                    rows, SHK_MAX_SWEEP_ROWS);
  }
  return SHK_OK;
}

/* Refuses a threshold that this test never checks, since the run would seem to have met it. */
static shk_status_t refuse_unused_options(const shk_settings_t *settings, const shk_sweep_t *sweep,
                                          shk_error_t *error) {
  const shk_coll_options_t *options = &settings->coll;
  const void *const of_scale[] = {&options->scale_up_rate, &options->scale_out_rate, NULL};
  const void *const of_others[] = {&options->least_bus_rate, (const void *)&options->json_file,
                                   (const void *)&options->result_csv,
                                   (const void *)&options->data_csv, NULL};
  for (const void *const *field = sweep->validates_scale ? of_others : of_scale; *field != NULL;
       field++) {
    if (shk_settings_origin(settings, *field) == SHK_ORIGIN_FLAG) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s does not apply to %s",
                      shk_settings_source(settings, *field).text, sweep->name);
    }
  }
  return SHK_OK;
}

/* Nothing can be waited for within a graph. */
static shk_status_t refuse_waits_in_graph(const shk_settings_t *settings, shk_error_t *error) {
  const shk_coll_options_t *options = &settings->coll;
  if (options->graph_launches == 0 ||
      (options->blocking == 0 && options->measure != SHK_MEASURE_LATENCY)) {
    return SHK_OK;
  }
  const void *waits = options->blocking != 0 ? (const void *)&options->blocking : &options->measure;
  return SHK_FAIL(error, SHK_ERR_INVALID, "%s cannot be used with %s",
                  shk_settings_source(settings, &options->graph_launches).text,
                  shk_settings_source(settings, waits).text);
}

shk_status_t shk_sweep_resolve(const shk_settings_t *settings, uint32_t ranks, shk_sweep_t *sweep,
                               shk_error_t *error) {
  const bool as_hccl_demo =
      settings->coll.style == SHK_STYLE_HCCL_DEMO || settings->operand_count == 0;
  uint32_t groups = 0;
  *sweep =
      (shk_sweep_t){.sizes_are_inputs = as_hccl_demo, .is_endless = settings->coll.cycles == 0};
  SHK_TRY(refuse_waits_in_graph(settings, error));
  SHK_TRY(resolve_test(settings, sweep, error));
  SHK_TRY(refuse_unused_options(settings, sweep, error));
  if (sweep->is_endless && sweep->validates_scale) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: 0 does not apply to %s",
                    shk_settings_source(settings, &settings->coll.cycles).text, sweep->name);
  }
  SHK_TRY(shk_sweep_resolve_sizes(settings, sweep, error));
  SHK_TRY(shk_sweep_resolve_groups(settings, ranks, sweep, &groups, error));
  resolve_timing(settings, as_hccl_demo, sweep);
  return limit_rows(settings, sweep, groups, error);
}

void shk_sweep_free(shk_sweep_t *sweep) {
  shk_ranklist_free(&sweep->members);
  shk_ranklist_free(&sweep->pairs);
}
