#include <math.h>

#include "core/report/formats.h"
#include "core/report/json_tools.h"
#include "core/report/json_words.h"

void shk_json_append(const json_t *value, shk_text_t *out) {
  shk_json_dump(value, JSON_INDENT(1) | JSON_REAL_PRECISION(7), out);
  shk_text_add(out, "\n");
}

static json_t *text_if_any(const char *text) {
  return text == NULL || *text == '\0' ? NULL : shk_json_text(text);
}

static json_t *figure_of(const shk_finding_t *finding, double figure) {
  if (finding->unit[0] == '\0') {
    return NULL;
  }
  return isfinite(figure) ? json_real(figure) : json_null();
}

static json_t *labels_of(const shk_result_t *result, const shk_finding_t *finding) {
  json_t *labels = json_array();
  for (uint32_t i = 0; i < finding->host_count; i++) {
    labels = shk_json_push(labels, shk_json_text(result->hosts[finding->hosts[i]].label));
  }
  return labels;
}

static json_t *names_of(const shk_finding_t *finding) {
  json_t *names = shk_json_push(json_array(), shk_json_text(finding->name));
  return finding->alternative[0] == '\0'
             ? names
             : shk_json_push(names, shk_json_text(finding->alternative));
}

json_t *shk_finding_json(const shk_result_t *result, const shk_finding_t *finding) {
  const bool named = finding->name[0] != '\0';
  /* clang-format off */
  return json_pack("{s:s, s:o, s:o*, s:s, s:o*, s:s*, s:o*, s:o*, s:o*, s:o*, s:o, s:o*, s:O*, s:O*}",
      "kind", kinds[finding->kind],
      "subjects", named ? names_of(finding) : labels_of(result, finding),
      "hosts", named ? labels_of(result, finding) : NULL,
      "fault", faults[finding->fault],
      "rail", text_if_any(finding->rail),
      "direction", directions[finding->direction],
      "device", finding->has_device ? json_integer(finding->device) : NULL,
      "measured", figure_of(finding, finding->measured),
      "expected", figure_of(finding, finding->expected),
      "unit", text_if_any(finding->unit),
      "message", shk_json_text(finding->message),
      "retest", text_if_any(finding->retest),
      "evidence", finding->evidence,
      "files", finding->files);
  /* clang-format on */
}

static json_t *findings_of(const shk_result_t *result) {
  json_t *findings = json_array();
  for (size_t i = 0; i < result->finding_count; i++) {
    findings = shk_json_push(findings, shk_finding_json(result, &result->findings[i]));
  }
  return findings;
}

static json_t *checks_of(const shk_result_t *result) {
  json_t *checks = json_array();
  for (size_t i = 0; i < result->check_count; i++) {
    const shk_check_t *check = &result->checks[i];
    checks = shk_json_push(
        checks,
        json_pack("{s:s, s:s, s:o, s:o, s:f, s:O*}", "name", check->name, "status",
                  statuses[check->status], "reason", shk_json_text(check->reason), "summary",
                  shk_json_text(check->summary), "seconds", check->seconds, "files", check->files));
  }
  return checks;
}

/* All of them if `state` is NULL. */
static json_t *hosts_of(const shk_result_t *result, const shk_host_state_t *state) {
  json_t *labels = json_array();
  for (uint32_t host = 0; host < result->host_count; host++) {
    if (state == NULL || shk_result_host_state(result, host) == *state) {
      labels = shk_json_push(labels, shk_json_text(result->hosts[host].label));
    }
  }
  return labels;
}

void shk_report_json(const shk_result_t *result, shk_text_t *out) {
  /* clang-format off */
  json_t *root = json_pack("{s:i, s:s, s:o*, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:[], s:[]}",
      "schema", SHK_SCHEMA,
      "verdict", verdicts[shk_result_verdict(result)],
      "drill", text_if_any(result->drill),
      "checks", checks_of(result),
      "findings", findings_of(result),
      "notes", result->notes == NULL ? json_array() : json_incref(result->notes),
      "hosts", hosts_of(result, NULL),
      "healthy", hosts_of(result, &(shk_host_state_t){SHK_HOST_HEALTHY}),
      "faulty", hosts_of(result, &(shk_host_state_t){SHK_HOST_FAULTY}),
      "untested", hosts_of(result, &(shk_host_state_t){SHK_HOST_UNTESTED}),
      "collectives",
      "devices");
  /* clang-format on */
  if (result->sections != NULL && json_object_update(root, result->sections) != 0) {
    out->failed = true;
  }
  shk_json_append(root, out);
  json_decref(root);
}
