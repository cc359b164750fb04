#include "cli/run/retest.h"

#include <string.h>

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

void shk_retest_carry(const shk_settings_t *settings, const char *const *names,
                      shk_text_t *command) {
  for (size_t i = 0; i < settings->resolved_count; i++) {
    const shk_setting_t *setting = &settings->resolved[i];
    for (const char *const *name = names; *name != NULL; name++) {
      if (setting->origin != SHK_ORIGIN_DEFAULT && strcmp(setting->name, *name) == 0) {
        shk_retest_add_option(setting->name, setting->value, command);
      }
    }
  }
}
