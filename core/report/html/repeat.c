/* How to repeat the run, or each of the runs that were merged. */
#include <string.h>

#include "core/report/html/sections.h"

enum { MOST_MERGED = 200 };

/* `holder` has the members "run" and "transport", or one of them. */
static void add_run(const json_t *holder, shk_text_t *out) {
  json_t *run = json_object_get(holder, "run");
  json_t *transport = json_object_get(holder, "transport");
  json_t *facts = json_is_object(run) ? json_copy(run) : NULL;
  if (facts != NULL) {
    shk_html_command_of(out, "Command", json_object_get(run, "command"));
    (void)json_object_del(facts, "command");
    (void)json_object_del(facts, "settings");
    shk_html_value(out, facts);
    json_decref(facts);
  }
  if (transport != NULL) {
    shk_html(out, "<h4>Transport</h4>");
    shk_html_value(out, transport);
  }
  if (json_object_get(run, "settings") != NULL) {
    shk_html(out,
             "<details><summary>Settings, as resolved from flags, variables and defaults"
             "</summary>");
    shk_html_value(out, json_object_get(run, "settings"));
    shk_html(out, "</details>\n");
  }
}

static bool has_run(const json_t *holder) {
  return json_object_get(holder, "run") != NULL || json_object_get(holder, "transport") != NULL;
}

void shk_html_repeat(const shk_result_t *result, shk_text_t *out) {
  const json_t *merged = json_object_get(result->sections, "merged");
  const size_t shown = SHK_MIN(json_array_size(merged), (size_t)MOST_MERGED);
  if (!has_run(result->sections)) {
    return;
  }
  shk_html_section(out, "repeat", "How to repeat it");
  add_run(result->sections, out);
  const char *file = NULL;
  for (size_t i = 0; i < shown; i++) {
    const json_t *row = json_array_get(merged, i);
    if (has_run(row) && (file == NULL || strcmp(file, shk_member_text(row, "file")) != 0)) {
      file = shk_member_text(row, "file");
      shk_html(out, "<h3>Merged from %s</h3>", file);
    }
    add_run(row, out);
  }
  shk_html_more(out, shown, json_array_size(merged), "merged records");
  shk_html(out, "</section>\n");
}
