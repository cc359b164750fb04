#include "core/report/html/figures.h"

#include <stdlib.h>
#include <string.h>

#include "core/report/html/markup.h"

json_t *shk_figures_pack(const uint16_t *numbers, size_t count) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  char *text = malloc((count * 3) + 1);
  if (text == NULL) {
    return NULL;
  }
  size_t length = 0;
  uint32_t bits = 0;
  uint32_t held = 0;
  for (size_t i = 0; i < count; i++) {
    bits = (bits << 16U) | ((numbers[i] & 0xFFU) << 8U) | ((uint32_t)numbers[i] >> 8U);
    for (held += 16; held >= 6; held -= 6) {
      text[length++] = digits[(bits >> (held - 6)) & 63U];
    }
  }
  if (held > 0) {
    text[length++] = digits[(bits << (6 - held)) & 63U];
  }
  text[length] = '\0';
  json_t *packed = json_stringn_nocheck(text, length);
  free(text);
  return packed;
}

static json_t *hosts_of(const shk_result_t *result) {
  json_t *labels = json_array();
  for (uint32_t host = 0; host < result->host_count; host++) {
    labels = shk_json_push(labels, shk_json_text(result->hosts[host].label));
  }
  return labels;
}

/* A digit for each host: its shk_host_state_t. */
static json_t *states_of(const shk_result_t *result) {
  shk_text_t digits = {0};
  for (uint32_t host = 0; host < result->host_count; host++) {
    shk_text_add(&digits, "%d", (int)shk_result_host_state(result, host));
  }
  json_t *states = digits.failed ? NULL : json_string(shk_text_get(&digits));
  shk_text_free(&digits);
  return states;
}

/* Only hosts and devices: the findings' text is already in the page. */
static json_t *findings_of(const shk_result_t *result) {
  json_t *findings = json_array();
  for (size_t i = 0; i < result->finding_count; i++) {
    const shk_finding_t *finding = &result->findings[i];
    const bool of_cpu = strcmp(shk_member_text(finding->evidence, "backend"), "cpu") == 0;
    json_t *hosts = json_array();
    for (uint32_t k = 0; k < finding->host_count; k++) {
      hosts = shk_json_push(hosts, json_integer(finding->hosts[k]));
    }
    findings = shk_json_push(
        findings, json_pack("{s:o, s:b, s:o*}", "hosts", hosts, "cpu", (int)of_cpu, "device",
                            finding->has_device ? json_integer(finding->device) : NULL));
  }
  return findings;
}

json_t *shk_figures(const shk_result_t *result, const shk_pair_maps_t *maps) {
  const json_t *devices = json_object_get(result->sections, "devices");
  /* clang-format off */
  return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
      "hosts", hosts_of(result),
      "domain", shk_json_text(result->domain == NULL ? "" : result->domain),
      "states", states_of(result),
      "findings", findings_of(result),
      "pairs", shk_figures_of_pairs(maps),
      "collectives", shk_figures_of_collectives(json_object_get(result->sections, "collectives")),
      "devices", shk_figures_of_devices(devices),
      "burn", shk_figures_of_burn(result, devices));
  /* clang-format on */
}
