/* The environment: SHAKEDOWN_<FLAG>, and other programs' variables as aliases. */
#include <string.h>

#include "cli/settings/given.h"
#include "core/config/suggest.h"

/* SHAKEDOWN_* variables that are no option's, and are read where they are used. */
static const char *const other_variables[] = {
    "COORDINATOR",    "LAUNCH_LOG", "LIB_DIR", "NODE_NAME",  "RANK",
    "RENDEZVOUS_DIR", "SYSROOT",    "TICKET",  "TOKEN_FILE",
};

/* Only a near miss is refused: sites, and Kubernetes, set SHAKEDOWN_* variables of their own. */
static shk_status_t check_spelling(const shk_grammar_t *grammar, const char *variable,
                                   shk_error_t *error) {
  const char *name = variable + strlen(SHK_VARIABLE_PREFIX);
  shk_suggestion_t suggestion = {.word = name};
  shk_phrase_t meant = {""};
  for (size_t i = 0; i < grammar->option_count + SHK_COUNT_OF(other_variables); i++) {
    shk_phrase_t known = {""};
    const char *candidate = NULL;
    if (i >= grammar->option_count) {
      candidate = other_variables[i - grammar->option_count];
      shk_format(known.text, sizeof known.text, SHK_VARIABLE_PREFIX "%s", candidate);
    } else if (!grammar->options[i].informational) {
      candidate = grammar->options[i].name;
      known = shk_option_variable(&grammar->options[i]);
    } else {
      continue;
    }
    if (strcmp(variable, known.text) == 0) {
      return SHK_OK;
    }
    shk_suggest_consider(&suggestion, candidate);
    if (suggestion.best == candidate) {
      meant = known;
    }
  }
  if (!shk_suggest_is_near_miss(&suggestion)) {
    return SHK_OK;
  }
  return SHK_FAIL(error, SHK_ERR_INVALID, "unknown variable %s; did you mean %s?",
                  shk_quote(variable).text, meant.text);
}

static shk_status_t check_spellings(const shk_grammar_t *grammar, shk_env_t env,
                                    shk_error_t *error) {
  for (; env != NULL && *env != NULL; env++) {
    const char *equals = strchr(*env, '=');
    if (strncmp(*env, SHK_VARIABLE_PREFIX, strlen(SHK_VARIABLE_PREFIX)) == 0 && equals != NULL &&
        equals[1] != '\0') {
      shk_phrase_t variable;
      shk_format(variable.text, sizeof variable.text, "%.*s", (int)(equals - *env), *env);
      SHK_TRY(check_spelling(grammar, variable.text, error));
    }
  }
  return SHK_OK;
}

static void note_variable(shk_given_value_t *given_value, const char *value, shk_origin_t origin) {
  if (value != NULL && given_value->origin < origin) {
    given_value->origin = origin;
    shk_text_add(&given_value->text, "%s", value);
  }
}

shk_status_t shk_given_read_variables(shk_given_t *given, shk_env_t env, shk_error_t *error) {
  for (size_t row = 0; row < given->grammar->option_count; row++) {
    const shk_option_t *option = &given->grammar->options[row];
    if (option->informational || !shk_option_applies(option, given->settings->command)) {
      continue;
    }
    shk_given_value_t *given_value = &given->values[row];
    note_variable(given_value, shk_env_get(env, shk_option_variable(option).text),
                  SHK_ORIGIN_VARIABLE);
    if (option->alias != NULL) {
      note_variable(given_value, shk_env_get(env, option->alias), SHK_ORIGIN_ALIAS);
    }
  }
  return check_spellings(given->grammar, env, error);
}
