/* What has changed since an earlier run. */
#include <math.h>
#include <string.h>

#include "core/report/html/sections.h"

enum { MOST_ROWS = 1000 };

static void add_change(const shk_change_row_t *change, shk_text_t *out) {
  const double before = change->before;
  const double now = change->now;
  const bool in_megabytes = strcmp(change->unit, "GB/s") == 0 && fmax(before, now) < 1;
  const double scale = in_megabytes ? 1e3 : 1;
  const char *unit = in_megabytes ? "MB/s" : change->unit;
  shk_html(out, "<tr><td>");
  shk_html_badge(out, change->change);
  shk_html(out, "<th>%s<td>%s", change->host[0] == '\0' ? "whole cluster" : change->host,
           change->what);
  if (change->host[0] != '\0' && strcmp(change->against, "class") == 0) {
    shk_html(out, " <span class=\"aside\">against the median of its class</span>");
  }
  shk_html(out, "<td class=\"figure\">%g %s<td class=\"figure\">%g %s<td class=\"figure\">",
           before * scale, unit, now * scale, unit);
  if (before > 0) {
    shk_html(out, "%s%g%%\n", now > before ? "+" : "", round(100 * (now - before) / before));
  }
}

/* The worse come first, so that truncating the list drops only improvements. */
static void add_changes(const shk_baseline_row_t *baseline, shk_text_t *out) {
  size_t shown = 0;
  shk_html(out,
           "<div class=\"scroll\"><table><thead><tr><th><th>where<th class=\"wide\">what"
           "<th class=\"figure\">before<th class=\"figure\">now<th class=\"figure\">change"
           "</thead>\n");
  for (int pass = 0; pass < 2; pass++) {
    SHK_EACH (change, baseline->changes) {
      if (shown < MOST_ROWS && (strcmp(change->change, "worse") == 0) == (pass == 0)) {
        add_change(change, out);
        shown++;
      }
    }
  }
  shk_html(out, "</table></div>");
  shk_html_more(out, shown, baseline->changes.count, "changes");
}

static void add_findings(const shk_finding_row_t *findings, size_t count, const char *title,
                         const char *status, shk_text_t *out) {
  const size_t shown = SHK_MIN(count, (size_t)MOST_ROWS);
  if (shown == 0) {
    return;
  }
  shk_html(out, "<h3>%s</h3><table>", title);
  for (size_t i = 0; i < shown; i++) {
    const shk_finding_row_t *finding = &findings[i];
    shk_pool_t pool = {0};
    const shk_value_t subjects = shk_value_texts(&pool, NULL, &finding->subjects);
    shk_html(out, "<tr><td>");
    shk_html_badge(out, status);
    shk_html(out, "<th>");
    shk_html_value(out, &subjects);
    shk_pool_free(&pool, out);
    shk_html(out, " %s", finding->rail);
    if (finding->device >= 0) {
      shk_html(out, " device %g", (double)finding->device);
    }
    shk_html(out, "<td class=\"wide\">%s\n", finding->message);
  }
  shk_html(out, "</table>");
  shk_html_more(out, shown, count, "findings");
}

void shk_html_baseline(const shk_result_t *result, shk_text_t *out) {
  const shk_baseline_row_t *baseline = result->metadata.baseline;
  if (baseline == NULL) {
    return;
  }
  shk_html_section(out, "baseline", "Since the baseline");
  shk_html(out,
           "<p class=\"lead\">Of %g figures compared with <code>%s</code>%s%s, %zu changed.</p>",
           (double)baseline->compared, baseline->path, baseline->started[0] == '\0' ? "" : " of ",
           baseline->started, baseline->changes.count);
  if (baseline->changes.count > 0) {
    add_changes(baseline, out);
  }
  add_findings(baseline->repaired.items, baseline->repaired.count, "Retested, and gone", "repaired",
               out);
  add_findings(baseline->persisting.items, baseline->persisting.count, "Still there", "persists",
               out);
  add_findings(baseline->not_retested.items, baseline->not_retested.count,
               "Could not have shown in this run", "not retested", out);
  shk_html(out, "</section>\n");
}
