/* The kinds of node, and where each differs from the commonest. */
#include "core/report/html/sections.h"

enum { MOST_CLASSES = 64 };

static bool has_line(const json_t *lines, const json_t *line) {
  for (size_t i = 0; i < json_array_size(lines); i++) {
    if (json_equal(json_array_get(lines, i), line) != 0) {
      return true;
    }
  }
  return false;
}

/* Those that `others` lacks are marked. */
static void add_lines(const json_t *lines, const json_t *others, shk_text_t *out) {
  shk_html(out, "<td>");
  for (size_t i = 0; i < json_array_size(lines); i++) {
    json_t *line = json_array_get(lines, i);
    shk_html(out, "<div class=\"%s\">", has_line(others, line) ? "same" : "differs");
    shk_html_value(out, line);
    shk_html(out, "</div>");
  }
  if (json_array_size(lines) == 0) {
    shk_html(out, "<div class=\"differs\">none</div>");
  }
}

static void add_difference(const char *part, const json_t *own, const json_t *commonest_outline,
                           shk_text_t *out) {
  const json_t *lines = json_object_get(own, part);
  const json_t *commonest_lines = json_object_get(commonest_outline, part);
  if (json_equal(lines, commonest_lines) == 0) {
    shk_html(out, "<tr><th>%s", part);
    add_lines(lines, commonest_lines, out);
    add_lines(commonest_lines, commonest_lines, out);
  }
}

static void add_differences(json_t *own, json_t *commonest_outline, shk_text_t *out) {
  shk_html(out, "<table class=\"pair\"><thead><tr><th>part<th>here<th>the commonest kind</thead>");
  for (void *at = json_object_iter(commonest_outline); at != NULL;
       at = json_object_iter_next(commonest_outline, at)) {
    add_difference(json_object_iter_key(at), own, commonest_outline, out);
  }
  for (void *at = json_object_iter(own); at != NULL; at = json_object_iter_next(own, at)) {
    if (json_object_get(commonest_outline, json_object_iter_key(at)) == NULL) {
      add_difference(json_object_iter_key(at), own, commonest_outline, out);
    }
  }
  shk_html(out, "</table>\n");
}

static void add_outline(json_t *outline, shk_text_t *out) {
  shk_html(out, "<table>");
  for (void *at = json_object_iter(outline); at != NULL; at = json_object_iter_next(outline, at)) {
    shk_html(out, "<tr><th>%s", json_object_iter_key(at));
    add_lines(json_object_iter_value(at), json_object_iter_value(at), out);
  }
  shk_html(out, "</table>\n");
}

static void add_heading(const json_t *kind, const char *remark, shk_text_t *out) {
  const double count = shk_member_number(kind, "count");
  shk_html(out, "<h3>%s <span class=\"aside\">%g node%s%s</span></h3>",
           shk_member_text(kind, "nodes"), count, count > 1 ? "s" : "", remark);
}

void shk_html_inventory(const shk_result_t *result, shk_text_t *out) {
  const json_t *kinds = json_object_get(result->sections, "inventory");
  const size_t shown = SHK_MIN(json_array_size(kinds), (size_t)MOST_CLASSES);
  if (shown == 0) {
    return;
  }
  const json_t *commonest = json_array_get(kinds, 0);
  for (size_t i = 1; i < json_array_size(kinds); i++) {
    const json_t *kind = json_array_get(kinds, i);
    commonest =
        shk_member_number(kind, "count") > shk_member_number(commonest, "count") ? kind : commonest;
  }
  json_t *commonest_outline = json_object_get(commonest, "outline");
  shk_html_section(out, "inventory", "Inventory");
  add_heading(commonest, shown > 1 ? ", the commonest kind" : "", out);
  add_outline(commonest_outline, out);
  for (size_t i = 0; i < shown; i++) {
    const json_t *kind = json_array_get(kinds, i);
    json_t *own = json_object_get(kind, "outline");
    if (json_equal(own, commonest_outline) == 0) {
      add_heading(kind, ", with these differences", out);
      add_differences(own, commonest_outline, out);
    } else if (json_equal(json_object_get(kind, "nodes"), json_object_get(commonest, "nodes")) ==
               0) {
      add_heading(kind, ", the same", out);
    }
  }
  shk_html_more(out, shown, json_array_size(kinds), "kinds of node");
  shk_html(out, "</section>\n");
}
