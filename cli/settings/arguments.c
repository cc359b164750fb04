/* The command line: COMMAND [OPTION...] [OPERAND...]. */
#include <stdlib.h>
#include <string.h>

#include "cli/allocate.h"
#include "cli/settings/given.h"
#include "core/config/suggest.h"

typedef struct {
  const char *const *next;
  const char *const *end;
} words_t;

/* "-" and negative numbers are values. */
static bool looks_like_flag(const char *word) {
  return word[0] == '-' && strchr("0123456789.", word[1]) == NULL;
}

static shk_status_t find_command(shk_given_t *given, const char *word, shk_error_t *error) {
  const shk_grammar_t *grammar = given->grammar;
  shk_suggestion_t suggestion = {.word = word};
  char listed[SHK_ERROR_SIZE] = "";
  for (size_t i = SHK_COMMAND_NONE + 1; i < grammar->command_count; i++) {
    if (strcmp(word, grammar->commands[i].name) == 0) {
      given->settings->command = (shk_command_t)i;
      return SHK_OK;
    }
    shk_suggest_consider(&suggestion, grammar->commands[i].name);
    shk_format_append(listed, sizeof listed, "%s, ", grammar->commands[i].name);
  }
  shk_suggest_consider(&suggestion, "help");
  shk_suggest_consider(&suggestion, "--version");
  shk_error_set(error, "unknown command %s (there are %shelp)", shk_quote(word).text, listed);
  shk_suggest_append(&suggestion, "", error);
  return SHK_ERR_INVALID;
}

static shk_status_t read_command(shk_given_t *given, words_t *words, shk_error_t *error) {
  if (words->next != words->end && strcmp(*words->next, "help") == 0) {
    given->settings->help = true;
    words->next++;
  }
  if (words->next == words->end || looks_like_flag(*words->next)) {
    return SHK_OK;
  }
  return find_command(given, *words->next++, error);
}

/* Whether the word is "--name", "--name=VALUE", "-n" or "-nVALUE". *value is NULL without one. */
static bool matches_option(const char *word, const shk_option_t *option, const char **value) {
  if (word[1] != '-') {
    *value = word[2] == '\0' ? NULL : word + (word[2] == '=' ? 3 : 2);
    return word[1] == option->letter && (*value == NULL || !shk_option_is_switch(option));
  }
  const size_t length = strcspn(word + 2, "=");
  *value = word[2 + length] == '=' ? word + 3 + length : NULL;
  return length == strlen(option->name) && strncmp(word + 2, option->name, length) == 0;
}

static shk_status_t refuse_misplaced(const shk_given_t *given, const char *word,
                                     const shk_option_t *option, shk_error_t *error) {
  const shk_command_t command = given->settings->command;
  if (command == SHK_COMMAND_NONE) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "a command must come before --%s; see 'shakedown help'",
                    option->name);
  }
  char message[SHK_ERROR_SIZE];
  shk_format(message, sizeof message, "%s does not take --%s",
             given->grammar->commands[command].name, option->name);
  if (word[1] != '-') {
    shk_format_append(message, sizeof message, ", which -%c stands for", word[1]);
  }
  return SHK_FAIL(error, SHK_ERR_INVALID, "%s", message);
}

static shk_status_t refuse_flag(const shk_given_t *given, const char *word, shk_error_t *error) {
  const shk_grammar_t *grammar = given->grammar;
  const shk_command_t command = given->settings->command;
  char name[sizeof(shk_phrase_t)];
  shk_format(name, sizeof name, "%s", word + strspn(word, "-"));
  name[strcspn(name, "=")] = '\0';
  shk_suggestion_t suggestion = {.word = name};
  for (size_t i = 0; i < grammar->option_count; i++) {
    const shk_option_t *option = &grammar->options[i];
    const char *value = NULL;
    if (matches_option(word, option, &value)) {
      return refuse_misplaced(given, word, option, error);
    }
    if (shk_option_applies(option, command)) {
      shk_suggest_consider(&suggestion, option->name);
    }
  }
  shk_error_set(error, "unknown option %s", shk_quote_span(word, strcspn(word, "=")).text);
  shk_suggest_append(&suggestion, "--", error);
  return SHK_ERR_INVALID;
}

static shk_status_t note_flag(shk_given_t *given, size_t row, const char *value,
                              shk_error_t *error) {
  const shk_option_t *option = &given->grammar->options[row];
  shk_given_value_t *given_value = &given->values[row];
  if (option->informational) {
    const shk_option_value_t written = {.text = value, .option = option};
    const shk_status_t status =
        option->set(&written, (char *)given->settings + option->offset, error);
    if (status != SHK_OK) {
      shk_error_prefix(error, "--%s", option->name);
    }
    return status;
  }
  if (!option->repeatable) {
    shk_text_clear(&given_value->text);
  }
  shk_text_add(&given_value->text, "%s%s", given_value->text.length > 0 ? "," : "", value);
  given_value->origin = SHK_ORIGIN_FLAG;
  return SHK_OK;
}

static shk_status_t read_flag(shk_given_t *given, const char *word, words_t *words,
                              shk_error_t *error) {
  for (size_t row = 0; row < given->grammar->option_count; row++) {
    const shk_option_t *option = &given->grammar->options[row];
    const char *value = NULL;
    if (!shk_option_applies(option, given->settings->command) ||
        !matches_option(word, option, &value)) {
      continue;
    }
    if (value == NULL && shk_option_is_switch(option)) {
      value = "true";
    } else if (value == NULL) {
      if (words->next == words->end || looks_like_flag(*words->next)) {
        return SHK_FAIL(error, SHK_ERR_INVALID, "--%s needs a value", option->name);
      }
      value = *words->next++;
    }
    return note_flag(given, row, value, error);
  }
  const shk_status_t status = refuse_flag(given, word, error);
  if (error != NULL && given->settings->command == SHK_COMMAND_SUITE &&
      given->settings->operand_count > 0) {
    shk_format_append(error->text, sizeof error->text, " (a test's command goes after '--')");
  }
  return status;
}

static shk_status_t read_operand(shk_given_t *given, const char *word, shk_error_t *error) {
  shk_settings_t *settings = given->settings;
  if (settings->command == SHK_COMMAND_NONE && settings->help) {
    return find_command(given, word, error);
  }
  const shk_command_row_t *command = &given->grammar->commands[settings->command];
  if (settings->operand_count == command->most_operands) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "unexpected argument %s; options start with '--', and lists take commas",
                    shk_quote(word).text);
  }
  settings->operands[settings->operand_count++] = word;
  return SHK_OK;
}

shk_status_t shk_given_read_arguments(shk_given_t *given, size_t count,
                                      const char *const *arguments, shk_error_t *error) {
  if (count == 0) {
    return SHK_OK;
  }
  given->settings->operands = (const char **)shk_allocate(count, sizeof(const char *));
  words_t words = {.next = arguments, .end = arguments + count};
  SHK_TRY(read_command(given, &words, error));
  for (bool only_operands = false; words.next != words.end;) {
    const char *word = *words.next++;
    if (only_operands || !looks_like_flag(word)) {
      SHK_TRY(read_operand(given, word, error));
      given->settings->verbatim_count += only_operands ? 1 : 0;
    } else if (strcmp(word, "--") == 0) {
      only_operands = true;
    } else {
      SHK_TRY(read_flag(given, word, &words, error));
    }
  }
  return SHK_OK;
}
