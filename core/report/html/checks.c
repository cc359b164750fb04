/* What ran, what did not and why, and the notes. */
#include "core/report/html/sections.h"

#include "core/model/words.h"

/* A merge has the checks of all its runs. Each status has its own limit, so passes hide no failure.
 */
enum { MOST_NOTES = 500, MOST_OF_A_STATUS = 1000 };

static void add_check(const shk_check_t *check, shk_text_t *out) {
  shk_html(out, "<tr><th>%s<td>", check->name);
  shk_html_badge(out, statuses[check->status]);
  shk_html(out, "<td>%s<div class=\"aside\">%s</div>", check->summary, check->reason);
  shk_html_sources(out, &check->files);
  shk_html(out, "<td class=\"figure\">");
  shk_html_seconds(out, check->seconds);
}

void shk_html_checks(const shk_result_t *result, shk_text_t *out) {
  size_t counts[SHK_COUNT_OF(statuses)] = {0};
  size_t shown = 0;
  for (size_t i = 0; i < result->check_count; i++) {
    const shk_check_t *check = &result->checks[i];
    if (counts[check->status]++ >= MOST_OF_A_STATUS || check->status == SHK_CHECK_SKIPPED) {
      continue;
    }
    if (shown++ == 0) {
      shk_html_section(out, "checks", "Checks");
      shk_html(out,
               "<table><thead><tr><th>check<th>result<th class=\"wide\">covered"
               "<th class=\"figure\">time</thead>\n");
    }
    add_check(check, out);
  }
  if (shown > 0) {
    shk_html(out, "</table>");
    shk_html_more(out, shown, result->check_count - counts[SHK_CHECK_SKIPPED], "checks");
    shk_html(out, "</section>\n");
  }
}

static void add_gap(const char *name, const char *status, const char *reason, shk_text_t *rows) {
  shk_html(rows, "<tr><th>%s<td>", name);
  shk_html_badge(rows, status);
  shk_html(rows, "<td class=\"wide\">%s\n", reason);
}

void shk_html_skipped(const shk_result_t *result, shk_text_t *out) {
  shk_text_t rows = {0};
  shk_text_t nodes = {0};
  size_t gaps = 0;
  for (size_t i = 0; i < result->check_count; i++) {
    const shk_check_t *check = &result->checks[i];
    const bool is_gap = check->status == SHK_CHECK_SKIPPED || check->status == SHK_CHECK_INCOMPLETE;
    if (is_gap && gaps++ < MOST_OF_A_STATUS) {
      add_gap(check->name, statuses[check->status], check->reason, &rows);
      shk_html_sources(&rows, &check->files);
    }
  }
  shk_result_list_nodes(result, SHK_HOST_UNTESTED, true, &nodes);
  if (nodes.length > 0) {
    add_gap("nodes", "untested", shk_text_get(&nodes), &rows);
  }
  if (rows.length > 0) {
    shk_html_section(out, "skipped", "Not tested");
    shk_text_add(out,
                 "<p class=\"lead\">The verdict says nothing about these.</p><table>%s</table>",
                 shk_text_get(&rows));
    shk_html_more(out, MOST_OF_A_STATUS, gaps, "checks");
    shk_html(out, "</section>\n");
  }
  out->failed = out->failed || rows.failed;
  shk_text_free(&nodes);
  shk_text_free(&rows);
}

void shk_html_notes(const shk_result_t *result, shk_text_t *out) {
  const size_t shown = SHK_MIN(result->notes.count, (size_t)MOST_NOTES);
  if (shown == 0) {
    return;
  }
  shk_html_section(out, "notes", "Notes");
  shk_html(out, "<p class=\"lead\">Worth knowing, and no fault.</p><ul>");
  for (size_t i = 0; i < shown; i++) {
    shk_html(out, "<li>%s", result->notes.items[i][0] == '\0' ? "none" : result->notes.items[i]);
  }
  shk_html(out, "</ul>");
  shk_html_more(out, shown, result->notes.count, "notes");
  shk_html(out, "</section>\n");
}
