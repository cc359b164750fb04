/* What the user wrote for each option, before any of it is interpreted. */
#ifndef CLI_SETTINGS_GIVEN_H
#define CLI_SETTINGS_GIVEN_H

#include "cli/settings/grammar.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_origin_t origin; /* SHK_ORIGIN_DEFAULT: nothing was written */
  shk_text_t text;
} shk_given_value_t;

typedef struct {
  const shk_grammar_t *grammar;
  shk_settings_t *settings;
  shk_given_value_t *values; /* one for each row of the grammar's options */
} shk_given_t;

/* Fills in the values of the flags, and the settings' command, operands, `help` and `version`. */
shk_status_t shk_given_read_arguments(shk_given_t *given, size_t count,
                                      const char *const *arguments, shk_error_t *error);

/* Fills in the values that no flag has set, and refuses a misspelt SHAKEDOWN_* variable. */
shk_status_t shk_given_read_variables(shk_given_t *given, shk_env_t env, shk_error_t *error);

SHK_END_DECLS

#endif
