/* JSON of any shape, as lists of facts and tables. */
#include <string.h>

#include "core/report/html/markup.h"
#include "core/report/json_tools.h"

enum { MOST_ROWS = 64, MOST_COLUMNS = 12, MOST_BYTES_OF_RAW = 400 };

static void add_title(shk_text_t *out, const char *key) {
  static const char *const titles[][2] = {
      {"pci_address", "PCI address"},
      {"unique_id", "GUID or UUID"},
      {"uuid", "UUID"},
      {"xid", "Xid"},
      {"bus_id", "PCI address"},
      {"ecc_corrected", "ECC errors, corrected"},
      {"nic", "NIC"},
      {"ecc_uncorrected", "ECC errors, uncorrected"},
      {"serial", "serial number"},
  };
  char title[80];
  (void)shk_copy_text(title, sizeof title, key);
  for (size_t i = 0; i < SHK_COUNT_OF(titles); i++) {
    if (strcmp(key, titles[i][0]) == 0) {
      (void)shk_copy_text(title, sizeof title, titles[i][1]);
    }
  }
  for (char *at = strchr(title, '_'); at != NULL; at = strchr(at, '_')) {
    *at = ' ';
  }
  shk_html(out, "%s", title);
}

/* A value with no layout of its own. */
static void add_plain(shk_text_t *out, const json_t *value) {
  if (json_is_string(value)) {
    shk_html(out, "%s", json_string_length(value) == 0 ? "none" : json_string_value(value));
  } else if (json_is_real(value)) {
    shk_html(out, "%g", json_real_value(value));
  } else if (json_is_boolean(value)) {
    shk_html(out, "%s", json_is_true(value) ? "yes" : "no");
  } else if (value == NULL || json_is_null(value)) {
    shk_html(out, "&ndash;");
  } else {
    shk_text_t raw = {0};
    char cut[MOST_BYTES_OF_RAW];
    shk_json_dump(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(4), &raw);
    const bool whole = shk_copy_text(cut, sizeof cut, shk_text_get(&raw));
    shk_html(out, "%s%s", cut, whole ? "" : "...");
    shk_text_free(&raw);
  }
}

static void add_cell(shk_text_t *out, const json_t *value) {
  const size_t count = json_array_size(value);
  if (!json_is_array(value)) {
    add_plain(out, value);
  }
  for (size_t i = 0; i < count && i < MOST_ROWS; i++) {
    shk_html(out, "%s", i == 0 ? "" : ", ");
    add_plain(out, json_array_get(value, i));
  }
  if (count > MOST_ROWS) {
    shk_html(out, " and %zu more", count - MOST_ROWS);
  }
}

static size_t find_columns(const json_t *rows, size_t row_count, const char **columns) {
  size_t count = 0;
  for (size_t i = 0; i < row_count; i++) {
    json_t *row = json_array_get(rows, i);
    for (void *at = json_object_iter(row); at != NULL; at = json_object_iter_next(row, at)) {
      size_t known = 0;
      while (known < count && strcmp(columns[known], json_object_iter_key(at)) != 0) {
        known++;
      }
      if (known == count && count < MOST_COLUMNS) {
        columns[count++] = json_object_iter_key(at);
      }
    }
  }
  return count;
}

static void add_table(shk_text_t *out, const json_t *rows) {
  const char *columns[MOST_COLUMNS] = {0};
  const size_t shown = SHK_MIN(json_array_size(rows), (size_t)MOST_ROWS);
  const size_t width = find_columns(rows, shown, columns);
  shk_html(out, "<div class=\"scroll\"><table><thead><tr>");
  for (size_t k = 0; k < width; k++) {
    shk_html(out, "<th>");
    add_title(out, columns[k]);
  }
  shk_html(out, "</thead>");
  for (size_t i = 0; i < shown; i++) {
    shk_html(out, "<tr>");
    for (size_t k = 0; k < width; k++) {
      shk_html(out, "<td>");
      add_cell(out, json_object_get(json_array_get(rows, i), columns[k]));
    }
  }
  shk_html(out, "</table></div>\n");
  shk_html_more(out, shown, json_array_size(rows), "rows");
}

static bool is_table(const json_t *value) {
  return json_is_object(json_array_get(value, 0));
}

static bool is_block(const json_t *value) {
  return json_is_object(value) || is_table(value);
}

static void add_facts(shk_text_t *out, json_t *object, bool blocks_too) {
  shk_html(out, "<dl class=\"facts\">");
  for (void *at = json_object_iter(object); at != NULL; at = json_object_iter_next(object, at)) {
    if (blocks_too || !is_block(json_object_iter_value(at))) {
      shk_html(out, "<div><dt>");
      add_title(out, json_object_iter_key(at));
      shk_html(out, "</dt><dd>");
      add_cell(out, json_object_iter_value(at));
      shk_html(out, "</dd></div>");
    }
  }
  shk_html(out, "</dl>\n");
}

void shk_html_value(shk_text_t *out, json_t *value) {
  if (is_table(value)) {
    add_table(out, value);
  } else if (json_is_object(value)) {
    add_facts(out, value, false);
  } else {
    add_cell(out, value);
  }
  for (void *at = json_object_iter(value); at != NULL; at = json_object_iter_next(value, at)) {
    json_t *member = json_object_iter_value(at);
    if (!is_block(member)) {
      continue;
    }
    shk_html(out, "<h4>");
    add_title(out, json_object_iter_key(at));
    shk_html(out, "</h4>");
    if (is_table(member)) {
      add_table(out, member);
    } else {
      add_facts(out, member, true);
    }
  }
}
