/* Resolves the size options of nccl-tests and of hccl_demo, which measure different buffers. */
#include <inttypes.h>

#include "cli/settings/sweep_parts.h"

#define USUAL_SIZE (UINT64_C(32) << 20U)

enum { NCCL_TESTS_BLOCK_ALIGNMENT = 16 };

/* Of two fields, the one whose origin has the higher precedence; on a tie, the first. */
static const void *stronger(const shk_settings_t *settings, const void *first, const void *second) {
  return shk_settings_origin(settings, second) > shk_settings_origin(settings, first) ? second
                                                                                      : first;
}

static shk_status_t refuse_reversal(const shk_settings_t *settings, const shk_sweep_t *sweep,
                                    const void *first, const void *last, shk_error_t *error) {
  if (sweep->first_size <= sweep->last_size) {
    return SHK_OK;
  }
  return SHK_FAIL(error, SHK_ERR_INVALID, "%s (%" PRIu64 " bytes) is above %s (%" PRIu64 " bytes)",
                  shk_settings_source(settings, first).text, sweep->first_size,
                  shk_settings_source(settings, last).text, sweep->last_size);
}

static shk_status_t bound_inputs(const shk_settings_t *settings, shk_sweep_t *sweep,
                                 shk_error_t *error) {
  const shk_coll_options_t *options = &settings->coll;
  const uint64_t size = options->input_bytes == 0 ? USUAL_SIZE : options->input_bytes;
  /* A size on the command line replaces a range in the environment. */
  const bool ranged =
      stronger(settings, stronger(settings, &options->input_min, &options->input_max),
               &options->input_bytes) != &options->input_bytes;
  sweep->first_size = ranged && options->input_min > 0 ? options->input_min : size;
  sweep->last_size = ranged && options->input_max > 0 ? options->input_max : size;
  return refuse_reversal(
      settings, sweep, options->input_min > 0 ? &options->input_min : &options->input_bytes,
      options->input_max > 0 ? &options->input_max : &options->input_bytes, error);
}

/* A default bound is moved if it contradicts the one that the user gave. */
static shk_status_t bound_buffers(const shk_settings_t *settings, shk_sweep_t *sweep,
                                  shk_error_t *error) {
  const shk_coll_options_t *options = &settings->coll;
  const bool has_min = shk_settings_given(settings, &options->min_bytes);
  const bool has_max = shk_settings_given(settings, &options->max_bytes);
  sweep->last_size = has_max ? options->max_bytes : SHK_MAX(options->min_bytes, USUAL_SIZE);
  sweep->first_size = has_min ? options->min_bytes : SHK_MIN(sweep->last_size, USUAL_SIZE);
  return refuse_reversal(settings, sweep, &options->min_bytes, &options->max_bytes, error);
}

/* Returns the field that the step came from. */
static const void *choose_step(const shk_settings_t *settings, shk_origin_t of_bounds,
                               shk_sweep_t *sweep) {
  const shk_coll_options_t *options = &settings->coll;
  const void *of_nccl = options->step_factor > 1 ? (const void *)&options->step_factor
                                                 : (const void *)&options->step_bytes;
  const shk_origin_t nccl = shk_settings_origin(settings, of_nccl);
  const shk_origin_t hccl = shk_settings_origin(settings, &options->input_doublings);
  const bool doubles = sweep->sizes_are_inputs ? hccl >= nccl : hccl > nccl && hccl >= of_bounds;
  sweep->step_bytes = options->step_bytes;
  sweep->step_factor = doubles ? UINT64_C(1) << options->input_doublings : options->step_factor;
  return doubles ? &options->input_doublings : of_nccl;
}

static shk_status_t count_sizes(const shk_settings_t *settings, const void *step,
                                shk_sweep_t *sweep, shk_error_t *error) {
  const bool multiplies = sweep->step_factor > 1;
  if ((multiplies ? sweep->first_size : sweep->step_bytes) == 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s: %s would never get past the first size",
                    shk_settings_source(settings, step).text,
                    multiplies ? "multiplying a --minbytes of 0" : "a step of 0");
  }
  uint64_t count = 1;
  if (multiplies) {
    for (uint64_t size = sweep->first_size; size <= sweep->last_size / sweep->step_factor;
         size *= sweep->step_factor) {
      count++;
    }
  } else {
    count += (sweep->last_size - sweep->first_size) / sweep->step_bytes;
  }
  if (count > SHK_MAX_SWEEP_SIZES) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "%s: that makes %" PRIu64 " sizes, and the limit is %d; -f 2 doubles",
                    shk_settings_source(settings, step).text, count, SHK_MAX_SWEEP_SIZES);
  }
  sweep->size_count = (uint32_t)count;
  return SHK_OK;
}

shk_status_t shk_sweep_resolve_sizes(const shk_settings_t *settings, shk_sweep_t *sweep,
                                     shk_error_t *error) {
  const shk_coll_options_t *options = &settings->coll;
  const void *buffers = stronger(settings, &options->min_bytes, &options->max_bytes);
  const void *inputs = stronger(settings, &options->input_bytes,
                                stronger(settings, &options->input_min, &options->input_max));
  const shk_origin_t of_buffers = shk_settings_origin(settings, buffers);
  const shk_origin_t of_inputs = shk_settings_origin(settings, inputs);
  sweep->has_default_size = of_buffers == SHK_ORIGIN_DEFAULT && of_inputs == SHK_ORIGIN_DEFAULT;
  if (of_buffers != of_inputs) {
    sweep->sizes_are_inputs = of_inputs > of_buffers;
  } else if (of_buffers != SHK_ORIGIN_DEFAULT) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s and %s exclude each other",
                    shk_settings_source(settings, buffers).text,
                    shk_settings_source(settings, inputs).text);
  }
  SHK_TRY((sweep->sizes_are_inputs ? bound_inputs : bound_buffers)(settings, sweep, error));
  return count_sizes(settings, choose_step(settings, of_buffers, sweep), sweep, error);
}

uint64_t shk_sweep_size(const shk_sweep_t *sweep, uint32_t index) {
  if (sweep->step_factor <= 1) {
    return sweep->first_size + (index * sweep->step_bytes);
  }
  uint64_t size = sweep->first_size;
  for (uint32_t i = 0; i < index; i++) {
    size *= sweep->step_factor;
  }
  return size;
}

uint64_t shk_block_count(const shk_call_t *call, uint64_t size, bool size_is_input,
                         uint32_t ranks) {
  const shk_collective_info_t *info = shk_collective_info(call->collective);
  const uint64_t elements = size / shk_type_size(call->type);
  if (size_is_input) {
    return info->input.blocks == SHK_BLOCKS_PER_RANK ? elements / ranks : elements;
  }
  if (info->input.blocks != SHK_BLOCKS_PER_RANK && info->output.blocks != SHK_BLOCKS_PER_RANK) {
    return elements;
  }
  const uint64_t share = elements / ranks;
  const uint64_t alignment = NCCL_TESTS_BLOCK_ALIGNMENT / shk_type_size(call->type);
  return share < alignment ? share : share - (share % alignment);
}
