#include "cli/coordinator/dry_run.h"

#include <string.h>

#include "cli/console.h"
#include "cli/coordinator/control_port.h"
#include "core/model/json.h"
#include "core/report/topology.h"

shk_value_t shk_settings_value(shk_pool_t *pool, const shk_settings_t *settings) {
  shk_value_t options = shk_value_empty("settings", SHK_VALUE_OBJECT);
  for (size_t i = 0; i < settings->resolved_count; i++) {
    const shk_setting_t *setting = &settings->resolved[i];
    if (setting->value != NULL) {
      SHK_PUT(pool, &options, shk_value_text(setting->name, setting->value));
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
                     shk_pool_t *pool, const shk_value_t *facts, shk_text_t *out) {
  shk_value_t hosts = shk_value_empty("hosts", SHK_VALUE_LIST);
  for (uint32_t i = 0; i < count_hosts(placement); i++) {
    shk_value_append(pool, &hosts, shk_value_text(NULL, shk_hostlist_name(placement->hosts, i)));
  }
  shk_value_t sizes = shk_value_empty("sizes", SHK_VALUE_LIST);
  for (uint32_t i = 0; i < settings->sizes.count; i++) {
    shk_value_append(pool, &sizes, shk_value_integer(NULL, (int64_t)settings->sizes.bytes[i]));
  }
  shk_value_t root = SHK_OBJECT(
      pool, NULL, shk_value_text("command", shk_command_name(settings->command)), hosts,
      shk_value_integer("ranks", placement->ranks), shk_value_text("launcher", placement->launcher),
      shk_value_text("transport", choose_transport(settings)->name), sizes,
      shk_settings_value(pool, settings));
  shk_value_put(pool, &root, facts->items, facts->count);
  shk_json_append(&root, out);
}

static void add_facts(const shk_value_t *facts, shk_text_t *out) {
  SHK_EACH (fact, *facts) {
    shk_text_add(out, "  %-16s %s", fact->key, shk_value_as_text(fact));
    if (fact->kind != SHK_VALUE_TEXT) {
      shk_json_write(fact, SHK_JSON_ONE_LINE, 0, out);
    }
    shk_text_add(out, "\n");
  }
}

static void add_text(const shk_settings_t *settings, const shk_placement_t *placement,
                     const shk_value_t *facts, shk_text_t *out) {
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
                                shk_pool_t *pool, shk_value_t *facts, shk_error_t *error) {
  shk_contact_t contact = {0};
  SHK_TRY(shk_control_locate(settings, placement, &contact, error));
  char text[SHK_ERROR_SIZE];
  shk_contact_describe_hosts(&contact, text, sizeof text);
  if (contact.port == 0) {
    shk_format_append(text, sizeof text, ", any port");
  } else {
    shk_format_append(text, sizeof text, ", port %u", contact.port);
  }
  SHK_PUT(pool, facts, shk_value_text("coordinator", text));
  return SHK_OK;
}

static void warn_of_unplaced(const shk_topology_t *topology, const shk_hostlist_t *hosts) {
  shk_text_t text = {0};
  shk_topology_describe_unplaced(topology, hosts, "", &text);
  if (text.length > 0) {
    shk_console_error("--topology: %s", shk_text_get(&text));
  }
  shk_text_free(&text);
}

shk_exit_t shk_dry_run(const shk_settings_t *settings, const shk_placement_t *placement,
                       shk_pool_t *pool, shk_value_t *facts) {
  if (placement->note[0] != '\0') {
    shk_console_error("%s", placement->note);
  }
  if (placement->hosts != NULL) {
    warn_of_unplaced(settings->topology, placement->hosts);
  }
  shk_error_t error;
  const shk_status_t status = add_control(settings, placement, pool, facts, &error);
  if (status != SHK_OK) {
    shk_console_error("%s", error.text);
    return shk_exit_for(status);
  }
  shk_text_t text = {0};
  if (settings->format == SHK_FORMAT_JSON) {
    add_json(settings, placement, pool, facts, &text);
  } else {
    add_text(settings, placement, facts, &text);
  }
  text.failed = text.failed || pool->out_of_memory;
  return shk_console_print(&text) ? SHK_EXIT_PASS : SHK_EXIT_INCOMPLETE;
}
