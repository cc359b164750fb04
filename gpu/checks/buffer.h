/* Buffers that are filled with word patterns and checked, by the host or by the device. */
#ifndef GPU_CHECKS_BUFFER_H
#define GPU_CHECKS_BUFFER_H

#include "gpu/checks/check.h"

SHK_BEGIN_DECLS

typedef struct {
  void *memory;
  uint64_t bytes;
  bool on_host; /* the host sweeps it synchronously; else the device does, as queued work */
} shk_words_buffer_t;

/* Pinned memory is the host's; the other kinds are the device's. */
shk_status_t shk_words_allocate(shk_check_context_t *context, shk_device_memory_t kind,
                                uint64_t bytes, shk_words_buffer_t *buffer, shk_error_t *error);

/* Different for each seed, device and round. */
shk_word_rule_t shk_words_random(const shk_check_context_t *context, uint64_t round);
shk_word_rule_t shk_words_inverse(shk_word_rule_t words);

void shk_words_fill(shk_check_context_t *context, shk_words_buffer_t buffer, shk_word_rule_t words);
void shk_words_expect(shk_check_context_t *context, shk_words_buffer_t buffer,
                      shk_word_rule_t words);

/* Checks each word and then writes its inverse, in one pass. */
void shk_words_invert(shk_check_context_t *context, shk_words_buffer_t buffer,
                      shk_word_rule_t words, bool descending);

SHK_END_DECLS

#endif
