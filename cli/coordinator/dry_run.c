#include "cli/coordinator/dry_run.h"

#include <stdlib.h>
#include <string.h>

#include "cli/console.h"
#include "cli/coordinator/control_port.h"
#include "core/report/formats.h"

json_t *shk_settings_json(const shk_settings_t *settings) {
  json_t *options = json_object();
  for (size_t i = 0; i < settings->resolved_count; i++) {
    const shk_setting_t *setting = &settings->resolved[i];
    if (setting->value != NULL) {
      (void)json_object_set_new(options, setting->name, shk_json_text(setting->value));
    }
  }
  return options;
}

static uint32_t count_hosts(const shk_placement_t *placement) {
  return placement->hosts == NULL ? 0 : shk_hostlist_count(placement->hosts);
}

/* For "auto", what a node like this machine would take. */
static const shk_transport_traits_t *choose_transport(const shk_settings_t *settings) {
  shk_transport_config_t config = {.rdma = settings->rdma};
  shk_format(config.backend, sizeof config.backend, "%s", settings->transport);
  shk_format(config.provider, sizeof config.provider, "%s", settings->provider);
  shk_format(config.rails, sizeof config.rails, "%s", settings->rails);
  return shk_transport_choose(&config);
}

static void add_json(const shk_settings_t *settings, const shk_placement_t *placement,
                     json_t *facts, shk_text_t *out) {
  json_t *hosts = json_array();
  for (uint32_t i = 0; i < count_hosts(placement); i++) {
    (void)json_array_append_new(hosts, json_string(shk_hostlist_name(placement->hosts, i)));
  }
  json_t *sizes = json_array();
  for (uint32_t i = 0; i < settings->sizes.count; i++) {
    (void)json_array_append_new(sizes, json_integer((json_int_t)settings->sizes.bytes[i]));
  }
  json_t *root = json_pack("{s:s, s:o, s:I, s:s, s:s, s:o, s:o}", "command",
                           shk_command_name(settings->command), "hosts", hosts, "ranks",
                           (json_int_t)placement->ranks, "launcher", placement->launcher,
                           "transport", choose_transport(settings)->name, "sizes", sizes,
                           "settings", shk_settings_json(settings));
  out->failed = facts != NULL && json_object_update(root, facts) != 0;
  shk_json_append(root, out);
  json_decref(root);
}

static void add_facts(json_t *facts, shk_text_t *out) {
  for (void *at = json_object_iter(facts); at != NULL; at = json_object_iter_next(facts, at)) {
    const json_t *fact = json_object_iter_value(at);
    char *dumped = json_dumps(fact, JSON_ENCODE_ANY);
    const char *text = json_is_string(fact) ? json_string_value(fact) : dumped;
    shk_text_add(out, "  %-16s %s\n", json_object_iter_key(at), text == NULL ? "?" : text);
    free(dumped);
  }
}

static void add_text(const shk_settings_t *settings, const shk_placement_t *placement,
                     json_t *facts, shk_text_t *out) {
  const uint32_t hosts = count_hosts(placement);
  shk_text_add(out, "%s would run %u rank%s", shk_command_name(settings->command), placement->ranks,
               shk_plural(placement->ranks));
  if (hosts > 0) {
    shk_text_add(out, " on %u host%s, ", hosts, shk_plural(hosts));
    shk_hostlist_compress(placement->hosts, out);
  }
  shk_text_add(out, " (%s)\n", placement->launcher);
  add_facts(facts, out);
  for (size_t i = 0; i < settings->resolved_count; i++) {
    const shk_setting_t *setting = &settings->resolved[i];
    if (setting->value != NULL) {
      shk_text_add(out, "  %-16s %-24s %s\n", setting->name, setting->value,
                   shk_origin_name(setting->origin));
    }
  }
}

static shk_status_t add_control(const shk_settings_t *settings, const shk_placement_t *placement,
                                json_t *facts, shk_error_t *error) {
  shk_contact_t contact = {0};
  SHK_TRY(shk_control_locate(settings, placement, &contact, error));
  char text[SHK_ERROR_SIZE];
  shk_contact_describe_hosts(&contact, text, sizeof text);
  if (contact.port == 0) {
    shk_format_append(text, sizeof text, ", any port");
  } else {
    shk_format_append(text, sizeof text, ", port %u", contact.port);
  }
  return json_object_set_new(facts, "coordinator", json_string(text)) == 0
             ? SHK_OK
             : SHK_FAIL_NO_MEMORY(error);
}

shk_exit_t shk_dry_run(const shk_settings_t *settings, const shk_placement_t *placement,
                       json_t *facts) {
  if (placement->note[0] != '\0') {
    shk_console_error("%s", placement->note);
  }
  facts = facts == NULL ? json_object() : facts;
  shk_error_t error;
  const shk_status_t status = add_control(settings, placement, facts, &error);
  if (status != SHK_OK) {
    json_decref(facts);
    shk_console_error("%s", error.text);
    return shk_exit_for(status);
  }
  shk_text_t text = {0};
  (settings->format == SHK_FORMAT_JSON ? add_json : add_text)(settings, placement, facts, &text);
  json_decref(facts);
  return shk_console_print(&text) ? SHK_EXIT_PASS : SHK_EXIT_INCOMPLETE;
}
