/* How result.json spells the values of the model's enums. */
#ifndef CORE_MODEL_WORDS_H
#define CORE_MODEL_WORDS_H

#include <string.h>

#include "core/base/api.h"

static const char *const verdicts[] = {"pass", "fail", "incomplete"};
static const char *const statuses[] = {"pass", "fail", "skipped", "incomplete"};
static const char *const kinds[] = {"node", "link", "switch", "device", "cluster"};
static const char *const faults[] = {"slow", "corrupt", "unreachable", "mismatch", "hardware"};
static const char *const directions[] = {"", "tx", "rx", "both"};
static const char *const test_statuses[] = {"other", "skipped", "pass", "flaky", "timeout", "fail"};

/* -1 if the text is none of the words. */
#define SHK_WORD_INDEX(words, text) shk_word_index((words), (int)SHK_COUNT_OF(words), (text))

static inline int shk_word_index(const char *const *words, int count, const char *text) {
  while (count > 0 && strcmp(words[count - 1], text) != 0) {
    count--;
  }
  return count - 1;
}

#endif
