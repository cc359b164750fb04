#include "cli/coordinator/retest.h"

#include <string.h>

#include "cli/settings/grammar.h"
#include "core/config/shell.h"
#include "core/config/units.h"

void shk_retest_add_option(const char *name, const char *value, shk_text_t *command) {
  shk_text_add(command, " --%s ", name);
  shk_shell_quote(value, command);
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

void shk_retest_add_launch(const shk_settings_t *settings, shk_text_t *command) {
  shk_text_add(command, "%s", settings->where.stage ? " --stage" : "");
  static const char *const control[] = {"control-address", "control-port", NULL};
  shk_retest_carry(settings, control, command);
}

void shk_retest_add_place(const shk_run_t *run, const uint32_t *nodes, uint32_t count,
                          shk_text_t *command) {
  const shk_settings_t *settings = run->settings;
  if (run->placement->kind == SHK_PLACEMENT_LOCAL) {
    shk_text_add(command, " --local");
    return;
  }
  if (shk_settings_given(settings, (const void *)&settings->where.launcher)) {
    shk_text_add(command, " --launcher %s", settings->where.launcher);
  }
  shk_retest_add_launch(settings, command);
  shk_text_add(command, " --hosts '");
  shk_result_list_hosts(&run->result, nodes, count, false, command);
  shk_text_add(command, "'");
}
