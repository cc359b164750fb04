/* What changed since the baseline. The section may come from a file, so nothing in it is trusted.
 */
#include <string.h>

#include "core/report/figure_phrase.h"
#include "core/report/formats.h"
#include "core/report/members.h"

enum { MOST_SHOWN = 12, MOST_SUBJECTS_SHOWN = 2 };

static void add_printable(const json_t *value, const char *stops, shk_text_t *out) {
  const char *text = json_is_string(value) ? json_string_value(value) : "";
  const size_t length = strcspn(text, stops);
  for (size_t i = 0; i < length; i++) {
    shk_text_add_bytes(out, (unsigned char)text[i] < ' ' || text[i] == '\x7F' ? " " : &text[i], 1);
  }
}

/* With a blank before it, if it is there. */
static void add_member(const json_t *row, const char *key, shk_text_t *out) {
  const json_t *value = json_object_get(row, key);
  shk_text_add(out, "%s", json_string_length(value) > 0 ? " " : "");
  add_printable(value, "", out);
}

static void add_change(const json_t *row, shk_text_t *out) {
  const double before = shk_member_number(row, "before");
  const double now = shk_member_number(row, "now");
  const char *unit = shk_member_text(row, "unit");
  const bool by_class = strcmp(shk_member_text(row, "against"), "class") == 0;
  add_member(row, "change", out);
  shk_text_add(out, ":%s", json_object_get(row, "host") == NULL ? " cluster" : "");
  add_member(row, "host", out);
  add_member(row, "what", out);
  shk_text_add(out, ", %s%s -> %s", by_class ? "its class's " : "",
               shk_figure_phrase(before, unit).text, shk_figure_phrase(now, unit).text);
}

static void add_finding(const json_t *row, shk_text_t *out) {
  const json_t *subjects = json_object_get(row, "subjects");
  const size_t count = json_array_size(subjects);
  if (count == 0 || count > MOST_SUBJECTS_SHOWN) {
    add_member(row, "kind", out);
  }
  for (size_t i = 0; i < count && count <= MOST_SUBJECTS_SHOWN; i++) {
    shk_text_add(out, "%s", i == 0 ? " " : ", ");
    add_printable(json_array_get(subjects, i), "", out);
  }
  add_member(row, "rail", out);
  if (json_is_number(json_object_get(row, "device"))) {
    const char *backend = shk_member_text(json_object_get(row, "evidence"), "backend");
    shk_text_add(out, " %s %.0f", strcmp(backend, "cpu") == 0 ? "CPU" : "GPU",
                 shk_member_number(row, "device"));
  }
  shk_text_add(out, " (");
  add_printable(json_object_get(row, "message"), ";", out);
  shk_text_add(out, ")");
}

static const struct {
  const char *key;
  const char *title;
  void (*add_row)(const json_t *row, shk_text_t *out);
} lists[] = {
    {"repaired", " repaired:", add_finding},
    {"persisting", " persists:", add_finding},
    {"not_retested", " not retested:", add_finding},
    {"changes", "", add_change},
};

void shk_report_changes(const shk_result_t *result, shk_text_t *out) {
  const json_t *section = json_object_get(result->sections, "baseline");
  if (!json_is_object(section)) {
    return;
  }
  size_t rows = 0;
  for (size_t i = 0; i < SHK_COUNT_OF(lists); i++) {
    rows += json_array_size(json_object_get(section, lists[i].key));
  }
  const bool compared = shk_member_number(section, "compared") > 0;
  shk_text_add(out, "since:  ");
  add_member(section, "path", out);
  add_member(section, "started", out);
  shk_text_add(
      out, "%s\n",
      rows > 0 ? "" : (compared ? ": no figure or fault changed" : ": nothing could be compared"));
  for (size_t i = 0; i < SHK_COUNT_OF(lists); i++) {
    const json_t *list = json_object_get(section, lists[i].key);
    for (size_t k = 0; k < json_array_size(list) && k < MOST_SHOWN; k++) {
      shk_text_add(out, " %s", lists[i].title);
      lists[i].add_row(json_array_get(list, k), out);
      shk_text_add(out, "\n");
    }
    if (json_array_size(list) > MOST_SHOWN) {
      shk_text_add(out, "  and %zu more; --json lists them all\n",
                   json_array_size(list) - MOST_SHOWN);
    }
  }
}
