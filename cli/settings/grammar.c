#include "cli/settings/grammar.h"

#include <ctype.h>

bool shk_option_is_switch(const shk_option_t *option) {
  return option->placeholder == NULL && option->choices == NULL;
}

bool shk_option_applies(const shk_option_t *option, shk_command_t command) {
  return (option->commands & SHK_COMMAND_BIT(command)) != 0;
}

shk_phrase_t shk_option_variable(const shk_option_t *option) {
  shk_phrase_t variable = {""};
  shk_format(variable.text, sizeof variable.text, SHK_VARIABLE_PREFIX "%s", option->name);
  for (char *letter = variable.text; *letter != '\0'; letter++) {
    *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));
  }
  return variable;
}

void shk_option_synopsis(const shk_option_t *option, shk_text_t *out) {
  if (option->letter != '\0') {
    shk_text_add(out, "-%c, ", option->letter);
  }
  shk_text_add(out, "--%s", option->name);
  if (option->placeholder != NULL) {
    shk_text_add(out, " %s", option->placeholder);
    return;
  }
  for (size_t i = 0; option->choices != NULL && option->choices[i] != NULL; i++) {
    shk_text_add(out, "%c%s", i == 0 ? ' ' : '|', option->choices[i]);
  }
}
