/* Prints the tables of commands and options as JSON, for the man page and the completions. */
#include <jansson.h>
#include <stdio.h>

#include "cli/settings/grammar.h"
#include "cli/version.h"
#include "transport/collectives/collective.h"

static json_t *list_of(const char *const *words) {
  json_t *list = json_array();
  for (; words != NULL && *words != NULL; words++) {
    (void)json_array_append_new(list, json_string(*words));
  }
  return list;
}

static json_t *describe_option(const shk_option_t *option) {
  const char letter[] = {option->letter, '\0'};
  return json_pack("{s:s, s:s, s:s, s:s, s:s?, s:s?, s:s?, s:o}", "name", option->name, "letter",
                   letter, "section", option->section, "help", option->help, "placeholder",
                   option->placeholder, "fallback", option->fallback, "alias", option->alias,
                   "choices", list_of(option->choices));
}

/* What the usage line calls NAME. */
static json_t *operand_names(shk_command_t command) {
  json_t *names = json_array();
  if (command == SHK_COMMAND_COLL) {
    for (int i = 0; i < SHK_COLLECTIVE_COUNT; i++) {
      (void)json_array_append_new(names,
                                  json_string(shk_collective_info((shk_collective_t)i)->name));
    }
    (void)json_array_append_new(names, json_string("scale_validation"));
  }
  return names;
}

static json_t *describe_command(const shk_grammar_t *grammar, shk_command_t command) {
  const shk_command_row_t *row = &grammar->commands[command];
  json_t *options = json_array();
  for (size_t i = 0; i < grammar->option_count; i++) {
    if (shk_option_applies(&grammar->options[i], command)) {
      (void)json_array_append_new(options, describe_option(&grammar->options[i]));
    }
  }
  return json_pack("{s:s, s:s, s:s, s:o, s:o, s:o}", "name", row->name, "summary", row->summary,
                   "operands", row->operands != NULL ? row->operands : "", "names",
                   operand_names(command), "examples", list_of(row->examples), "options", options);
}

int main(void) {
  const shk_grammar_t grammar = shk_grammar();
  json_t *commands = json_array();
  for (size_t i = 0; i < grammar.command_count; i++) {
    (void)json_array_append_new(commands, describe_command(&grammar, (shk_command_t)i));
  }
  shk_text_t help = {0};
  shk_settings_help(SHK_COMMAND_NONE, &help);
  json_t *all = json_pack("{s:s, s:s, s:o}", "version", SHK_VERSION, "help", shk_text_get(&help),
                          "commands", commands);
  const bool printed = all != NULL && json_dumpf(all, stdout, 0) == 0;
  json_decref(all);
  shk_text_free(&help);
  return printed ? 0 : 1;
}
