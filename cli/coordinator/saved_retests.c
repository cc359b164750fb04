#include "cli/coordinator/saved_retests.h"

#include <stdlib.h>
#include <string.h>

#include "cli/allocate.h"
#include "cli/settings/given.h"
#include "core/config/shell.h"

/* A suite runs its operands, so they must be what one of the saved runs was itself given. */
static bool were_run_before(const shk_result_t *result, const shk_settings_t *settings) {
  bool found = false;
  for (size_t i = 0; i <= result->merged.count && !found; i++) {
    const shk_run_row_t *run = shk_result_metadata_at(result, i)->run;
    size_t matched = 0;
    for (size_t k = 0; run != NULL && k < run->command.count && matched < settings->operand_count;
         k++) {
      matched += strcmp(run->command.items[k], settings->operands[matched]) == 0 ? 1 : 0;
    }
    found = matched == settings->operand_count;
  }
  return found;
}

/* The options' values are not interpreted, since that would read the files that they name. */
static bool are_our_arguments(const shk_result_t *result, const char *const *words, size_t count) {
  const shk_grammar_t grammar = shk_grammar();
  shk_settings_t settings = {0};
  shk_given_t given = {.grammar = &grammar,
                       .settings = &settings,
                       .values = shk_allocate(grammar.option_count, sizeof *given.values)};
  const bool ours = shk_given_read_arguments(&given, count, words, NULL) == SHK_OK &&
                    settings.command != SHK_COMMAND_NONE &&
                    (settings.command != SHK_COMMAND_SUITE || were_run_before(result, &settings));
  for (size_t row = 0; row < grammar.option_count; row++) {
    shk_text_free(&given.values[row].text);
  }
  free(given.values);
  shk_settings_free(&settings);
  return ours;
}

static bool is_foreign(const shk_result_t *result, const char *retest) {
  if (retest == NULL || retest[0] == '\0') {
    return false;
  }
  char *copy = memcpy(shk_allocate(strlen(retest) + 1, 1), retest, strlen(retest) + 1);
  const size_t count = shk_shell_split(copy);
  const char **words = (const char **)shk_allocate(count + 1, sizeof *words);
  for (size_t i = 0; i < count; i++) {
    words[i] = i == 0 ? copy : strchr(words[i - 1], '\0') + 1;
  }
  const bool ours = count > 0 && strcmp(copy, "shakedown") == 0 &&
                    are_our_arguments(result, words + 1, count - 1);
  free((void *)words);
  free(copy);
  return !ours;
}

static size_t check_rows(const shk_result_t *result, shk_finding_row_t *rows, size_t count) {
  size_t dropped = 0;
  for (size_t i = 0; i < count; i++) {
    if (is_foreign(result, rows[i].retest)) {
      rows[i].retest = "";
      dropped++;
    }
  }
  return dropped;
}

void shk_saved_retests_check(shk_result_t *result) {
  size_t dropped = 0;
  for (size_t i = 0; i < result->finding_count; i++) {
    if (is_foreign(result, result->findings[i].retest)) {
      result->findings[i].retest = NULL;
      dropped++;
    }
  }
  for (size_t i = 0; i <= result->merged.count; i++) {
    const shk_baseline_row_t *baseline = shk_result_metadata_at(result, i)->baseline;
    if (baseline != NULL) {
      dropped += check_rows(result, baseline->repaired.items, baseline->repaired.count);
      dropped += check_rows(result, baseline->persisting.items, baseline->persisting.count);
      dropped += check_rows(result, baseline->not_retested.items, baseline->not_retested.count);
    }
  }
  if (dropped > 0) {
    shk_result_note(result, "left out %zu saved retest%s that shakedown would not have written",
                    dropped, shk_plural(dropped));
  }
}
