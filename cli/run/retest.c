#include "cli/run/retest.h"

#include <string.h>

#include "cli/settings/grammar.h"
#include "core/config/units.h"

static bool is_plain_word(const char *text) {
  return text[strspn(text,
                     "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,=/:%")] ==
         '\0';
}

void shk_retest_add_option(const char *name, const char *value, shk_text_t *command) {
  shk_text_add(command, " --%s ", name);
  if (is_plain_word(value)) {
    shk_text_add(command, "%s", value);
    return;
  }
  shk_text_add(command, "'");
  for (; *value != '\0'; value++) {
    shk_text_add(command, *value == '\'' ? "'\\'%c" : "%c", *value);
  }
  shk_text_add(command, "'");
}

/* A switch takes no word after it. */
static void carry(const shk_setting_t *setting, shk_text_t *command) {
  const shk_grammar_t grammar = shk_grammar();
  for (size_t i = 0; i < grammar.option_count; i++) {
    const shk_option_t *option = &grammar.options[i];
    if (strcmp(option->name, setting->name) == 0 && option->offset == setting->offset &&
        shk_option_is_switch(option)) {
      bool is_on = false;
      if (shk_parse_bool(setting->value, &is_on, NULL) == SHK_OK && is_on) {
        shk_text_add(command, " --%s", setting->name);
      }
      return;
    }
  }
  shk_retest_add_option(setting->name, setting->value, command);
}

void shk_retest_carry(const shk_settings_t *settings, const char *const *names,
                      shk_text_t *command) {
  for (size_t i = 0; i < settings->resolved_count; i++) {
    const shk_setting_t *setting = &settings->resolved[i];
    for (const char *const *name = names; *name != NULL; name++) {
      if (setting->origin != SHK_ORIGIN_DEFAULT && strcmp(setting->name, *name) == 0) {
        carry(setting, command);
      }
    }
  }
}
