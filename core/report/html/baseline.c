/* What has changed since an earlier run. */
#include <math.h>
#include <string.h>

#include "core/report/html/sections.h"

enum { MOST_ROWS = 1000 };

static void add_change(const json_t *change, shk_text_t *out) {
  const char *host = shk_member_text(change, "host");
  const char *unit = shk_member_text(change, "unit");
  const double before = shk_member_number(change, "before");
  const double now = shk_member_number(change, "now");
  const bool in_megabytes = strcmp(unit, "GB/s") == 0 && fmax(before, now) < 1;
  const double scale = in_megabytes ? 1e3 : 1;
  unit = in_megabytes ? "MB/s" : unit;
  shk_html(out, "<tr><td>");
  shk_html_badge(out, shk_member_text(change, "change"));
  shk_html(out, "<th>%s<td>%s", host[0] == '\0' ? "whole cluster" : host,
           shk_member_text(change, "what"));
  if (host[0] != '\0' && strcmp(shk_member_text(change, "against"), "class") == 0) {
    shk_html(out, " <span class=\"aside\">against the median of its class</span>");
  }
  shk_html(out, "<td class=\"figure\">%g %s<td class=\"figure\">%g %s<td class=\"figure\">",
           before * scale, unit, now * scale, unit);
  if (before > 0) {
    shk_html(out, "%s%g%%\n", now > before ? "+" : "", round(100 * (now - before) / before));
  }
}

/* The worse come first, so that truncating the list drops only improvements. */
static void add_changes(const json_t *changes, shk_text_t *out) {
  size_t shown = 0;
  shk_html(out,
           "<div class=\"scroll\"><table><thead><tr><th><th>where<th class=\"wide\">what"
           "<th class=\"figure\">before<th class=\"figure\">now<th class=\"figure\">change"
           "</thead>\n");
  for (int pass = 0; pass < 2; pass++) {
    for (size_t i = 0; i < json_array_size(changes) && shown < MOST_ROWS; i++) {
      const json_t *change = json_array_get(changes, i);
      if ((strcmp(shk_member_text(change, "change"), "worse") == 0) == (pass == 0)) {
        add_change(change, out);
        shown++;
      }
    }
  }
  shk_html(out, "</table></div>");
  shk_html_more(out, shown, json_array_size(changes), "changes");
}

static void add_findings(const json_t *findings, const char *title, const char *status,
                         shk_text_t *out) {
  const size_t shown = SHK_MIN(json_array_size(findings), (size_t)MOST_ROWS);
  if (shown == 0) {
    return;
  }
  shk_html(out, "<h3>%s</h3><table>", title);
  for (size_t i = 0; i < shown; i++) {
    const json_t *finding = json_array_get(findings, i);
    shk_html(out, "<tr><td>");
    shk_html_badge(out, status);
    shk_html(out, "<th>");
    shk_html_value(out, json_object_get(finding, "subjects"));
    shk_html(out, " %s", shk_member_text(finding, "rail"));
    if (json_object_get(finding, "device") != NULL) {
      shk_html(out, " device %g", shk_member_number(finding, "device"));
    }
    shk_html(out, "<td class=\"wide\">%s\n", shk_member_text(finding, "message"));
  }
  shk_html(out, "</table>");
  shk_html_more(out, shown, json_array_size(findings), "findings");
}

void shk_html_baseline(const shk_result_t *result, shk_text_t *out) {
  const json_t *baseline = json_object_get(result->sections, "baseline");
  const json_t *changes = json_object_get(baseline, "changes");
  const char *started = shk_member_text(baseline, "started");
  if (!json_is_object(baseline)) {
    return;
  }
  shk_html_section(out, "baseline", "Since the baseline");
  shk_html(out,
           "<p class=\"lead\">Of %g figures compared with <code>%s</code>%s%s, %zu changed.</p>",
           shk_member_number(baseline, "compared"), shk_member_text(baseline, "path"),
           started[0] == '\0' ? "" : " of ", started, json_array_size(changes));
  if (json_array_size(changes) > 0) {
    add_changes(changes, out);
  }
  add_findings(json_object_get(baseline, "repaired"), "Retested, and gone", "repaired", out);
  add_findings(json_object_get(baseline, "persisting"), "Still there", "persists", out);
  add_findings(json_object_get(baseline, "not_retested"), "Could not have shown in this run",
               "not retested", out);
  shk_html(out, "</section>\n");
}
