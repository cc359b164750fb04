#include "core/report/html/figures.h"

/* Only hosts and devices: the findings' text is already in the page. */
static shk_value_t finding_of(shk_pool_t *pool, const shk_finding_t *finding) {
  shk_value_t hosts = shk_value_empty("hosts", SHK_VALUE_LIST);
  for (uint32_t i = 0; i < finding->host_count; i++) {
    shk_value_append(pool, &hosts, shk_value_integer(NULL, finding->hosts[i]));
  }
  return SHK_OBJECT(
      pool, NULL, hosts, shk_value_flag("cpu", shk_evidence_is_of_cpu(&finding->evidence)),
      shk_value_if(finding->has_device, shk_value_integer("device", finding->device)));
}

shk_value_t shk_figures(shk_pool_t *pool, const shk_result_t *result, const shk_pair_maps_t *maps) {
  shk_value_t hosts = shk_value_empty("hosts", SHK_VALUE_LIST);
  shk_value_t findings = shk_value_empty("findings", SHK_VALUE_LIST);
  shk_text_t states = {0}; /* a digit for each host: its shk_host_state_t */
  for (uint32_t host = 0; host < result->host_count; host++) {
    shk_value_append(pool, &hosts, shk_value_text(NULL, result->hosts[host].label));
    shk_text_add(&states, "%d", (int)shk_result_host_state(result, host));
  }
  for (size_t i = 0; i < result->finding_count; i++) {
    shk_value_append(pool, &findings, finding_of(pool, &result->findings[i]));
  }
  return SHK_OBJECT(pool, NULL, hosts, shk_value_text("domain", result->domain),
                    shk_value_text("states", shk_pool_take(pool, &states)), findings,
                    shk_figures_of_pairs(pool, maps), shk_figures_of_collectives(pool, result),
                    shk_figures_of_devices(pool, result), shk_figures_of_burn(pool, result));
}
