#include "gpu/checks/buffer.h"

#include "core/base/random.h"
#include "gpu/backends/cpu/kernels.h"

/* A sweep is split into parts, so that a slow one over a large memory still reports progress. */
#define PART_WORDS (UINT64_C(1) << 29U)

shk_status_t shk_words_allocate(shk_check_context_t *context, shk_device_memory_t kind,
                                uint64_t bytes, shk_words_buffer_t *buffer, shk_error_t *error) {
  *buffer = (shk_words_buffer_t){.bytes = bytes, .on_host = kind == SHK_MEMORY_PINNED};
  return shk_context_allocate(context, kind, bytes, &buffer->memory, error);
}

shk_word_rule_t shk_words_random(const shk_check_context_t *context, uint64_t round) {
  const uint64_t key = shk_hash_add(context->request->seed, context->info.index);
  return (shk_word_rule_t){.kind = SHK_WORDS_RANDOM, .key = shk_hash_add(key, round)};
}

shk_word_rule_t shk_words_inverse(shk_word_rule_t words) {
  words.invert = ~words.invert;
  return words;
}

static void run_sweep(shk_check_context_t *context, shk_words_buffer_t buffer,
                      shk_word_sweep_t sweep) {
  const uint64_t count = buffer.bytes / sizeof(uint64_t);
  const uint64_t parts = (count + PART_WORDS - 1) / PART_WORDS;
  sweep.tally = buffer.on_host ? &context->host_tally : context->tally;
  for (uint64_t step = 0; step < parts; step++) {
    sweep.first_index = (sweep.descending ? parts - 1 - step : step) * PART_WORDS;
    sweep.words = (uint64_t *)buffer.memory + sweep.first_index;
    sweep.count = SHK_MIN(PART_WORDS, count - sweep.first_index);
    if (buffer.on_host) {
      shk_host_sweep(&sweep);
    } else {
      shk_device_launch(context->device, SHK_KERNEL_SWEEP,
                        &(shk_kernel_arguments_t){.sweep = sweep});
    }
    if (buffer.on_host || !shk_device_is_gpu(&context->info)) {
      shk_context_progress(context, context, false);
    }
  }
  context->expected_checks += sweep.expect.kind != SHK_WORDS_NONE ? count : 0;
}

void shk_words_fill(shk_check_context_t *context, shk_words_buffer_t buffer,
                    shk_word_rule_t words) {
  run_sweep(context, buffer, (shk_word_sweep_t){.write = words});
}

void shk_words_expect(shk_check_context_t *context, shk_words_buffer_t buffer,
                      shk_word_rule_t words) {
  run_sweep(context, buffer, (shk_word_sweep_t){.expect = words});
}

void shk_words_invert(shk_check_context_t *context, shk_words_buffer_t buffer,
                      shk_word_rule_t words, bool descending) {
  const shk_word_sweep_t sweep = {
      .expect = words, .write = shk_words_inverse(words), .descending = descending};
  run_sweep(context, buffer, sweep);
}
