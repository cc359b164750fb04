/* The kinds of node, and where each differs from the commonest. */
#include <string.h>

#include "core/report/html/sections.h"

enum { MOST_CLASSES = 64 };

static bool has_line(const shk_value_t *lines, const shk_value_t *line) {
  SHK_EACH (own, *lines) {
    if (shk_value_equal(own, line)) {
      return true;
    }
  }
  return false;
}

/* Those that `others` lacks are marked. */
static void add_lines(const shk_value_t *lines, const shk_value_t *others, shk_text_t *out) {
  shk_html(out, "<td>");
  SHK_EACH (line, *lines) {
    shk_html(out, "<div class=\"%s\">", has_line(others, line) ? "same" : "differs");
    shk_html_value(out, line);
    shk_html(out, "</div>");
  }
  if (lines->count == 0) {
    shk_html(out, "<div class=\"differs\">none</div>");
  }
}

static void add_difference(const char *part, const shk_value_t *own,
                           const shk_value_t *commonest_outline, shk_text_t *out) {
  const shk_value_t *lines = shk_value_find(own, part);
  const shk_value_t *commonest_lines = shk_value_find(commonest_outline, part);
  if (!shk_value_equal(lines, commonest_lines)) {
    shk_html(out, "<tr><th>%s", part);
    add_lines(lines, commonest_lines, out);
    add_lines(commonest_lines, commonest_lines, out);
  }
}

static void add_differences(const shk_value_t *own, const shk_value_t *commonest_outline,
                            shk_text_t *out) {
  shk_html(out, "<table class=\"pair\"><thead><tr><th>part<th>here<th>the commonest kind</thead>");
  SHK_EACH (part, *commonest_outline) {
    add_difference(part->key, own, commonest_outline, out);
  }
  SHK_EACH (part, *own) {
    if (shk_value_find(commonest_outline, part->key)->kind == SHK_VALUE_NONE) {
      add_difference(part->key, own, commonest_outline, out);
    }
  }
  shk_html(out, "</table>\n");
}

static void add_outline(const shk_value_t *outline, shk_text_t *out) {
  shk_html(out, "<table>");
  SHK_EACH (part, *outline) {
    shk_html(out, "<tr><th>%s", part->key);
    add_lines(part, part, out);
  }
  shk_html(out, "</table>\n");
}

static void add_heading(const shk_inventory_row_t *kind, const char *remark, shk_text_t *out) {
  shk_html(out, "<h3>%s <span class=\"aside\">%g node%s%s</span></h3>", kind->nodes,
           (double)kind->count, kind->count > 1 ? "s" : "", remark);
}

void shk_html_inventory(const shk_result_t *result, shk_text_t *out) {
  const size_t count = result->rows.inventory.count;
  const size_t shown = SHK_MIN(count, (size_t)MOST_CLASSES);
  if (shown == 0) {
    return;
  }
  const shk_inventory_row_t *commonest = result->rows.inventory.items;
  SHK_EACH (kind, result->rows.inventory) {
    commonest = kind->count > commonest->count ? kind : commonest;
  }
  shk_html_section(out, "inventory", "Inventory");
  add_heading(commonest, shown > 1 ? ", the commonest kind" : "", out);
  add_outline(&commonest->outline, out);
  for (size_t i = 0; i < shown; i++) {
    const shk_inventory_row_t *kind = &result->rows.inventory.items[i];
    if (!shk_value_equal(&kind->outline, &commonest->outline)) {
      add_heading(kind, ", with these differences", out);
      add_differences(&kind->outline, &commonest->outline, out);
    } else if (strcmp(kind->nodes, commonest->nodes) != 0) {
      add_heading(kind, ", the same", out);
    }
  }
  shk_html_more(out, shown, count, "kinds of node");
  shk_html(out, "</section>\n");
}
