#include "core/report/maps/heat_map.h"

#include <string.h>

enum { MOST_SIDE = 16, CELL_WIDTH = 2, WIDEST_LABEL = 20, GAP = 3, FEWEST_HOSTS = 3, LINE = 160 };

/* The marks tell the grades apart without colour. The colours go from dark blue to yellow, which
 * suits red-green colour blindness. */
static const struct {
  double least_share; /* of the median's speed */
  const char *mark;
  const char *colour;
  const char *meaning;
} grades[] = {
    {0.9, " .", "38;5;67;48;5;24", "90% or more"}, {0.75, "--", "38;5;16;48;5;102", "75%"},
    {0.5, "++", "38;5;16;48;5;179", "50%"},        {0, "##", "38;5;16;48;5;226", "less"},
    {0, "XX", "1;38;5;231;48;5;160", "failed"},    {0, "!!", "1;38;5;231;48;5;127", "wrong data"},
};
enum { SLOWEST = 3, FAILED, CORRUPT };

typedef struct {
  const shk_result_t *result;
  const shk_pair_maps_t *maps;
  shk_screen_t screen;
  shk_map_grid_t grid;
  uint32_t label_width;
  uint32_t panel_width;
} layout_t;

static size_t grade_of(shk_metric_t metric, uint16_t code, uint16_t median) {
  if (code >= SHK_CODE_FAILED) {
    return code == SHK_CODE_FAILED ? FAILED : CORRUPT;
  }
  const double ratio = shk_code_figure(code) / shk_code_figure(median);
  const double share = metric == SHK_METRIC_LATENCY ? 1 / ratio : ratio;
  size_t grade = 0;
  while (grade < SLOWEST && share < grades[grade].least_share) {
    grade++;
  }
  return grade;
}

static void add_mark(shk_screen_t screen, size_t grade, shk_text_t *out) {
  if (screen.colour) {
    shk_text_add(out, "\033[%sm%s\033[0m", grades[grade].colour, grades[grade].mark);
  } else {
    shk_text_add(out, "%s", grades[grade].mark);
  }
}

/* Exactly `width` columns. A name may come from a file, so only printable ASCII is let through. */
static void add_fitted(const char *text, uint32_t width, shk_text_t *out) {
  const size_t length = strlen(text);
  for (size_t i = 0; i < width; i++) {
    const int letter = i < length ? (unsigned char)text[i] : ' ';
    shk_text_add(out, "%c", letter >= ' ' && letter <= '~' ? letter : '?');
  }
}

/* Of a long name the end is kept, since that is where its number is. */
static void add_label(const layout_t *layout, uint32_t host, shk_text_t *out) {
  shk_text_t name = {0};
  shk_result_show_host(layout->result, host, shk_result_shared_domain(layout->result), &name);
  const size_t excess = name.length - SHK_MIN(name.length, (size_t)layout->label_width);
  add_fitted(shk_text_get(&name) + excess, layout->label_width + 1, out);
  shk_text_free(&name);
}

static void add_title(const layout_t *layout, uint32_t rail, shk_text_t *out) {
  const shk_pair_map_t *map = layout->maps->rails[rail].maps;
  const char *name = layout->maps->names.names[rail];
  const double median = shk_code_figure(shk_pair_map_quantile(map, 0.5));
  char title[LINE];
  shk_format(title, sizeof title, "%s%s", name, name[0] == '\0' ? "" : ": ");
  if (map->readings == 0) {
    shk_format_append(title, sizeof title, "no readings");
  } else if (map->metric == SHK_METRIC_LATENCY) {
    shk_format_append(title, sizeof title, "median %.3g us", median);
  } else {
    const bool large = median >= 1;
    shk_format_append(title, sizeof title, "median %.3g %s", large ? median : median * 1e3,
                      large ? "GB/s" : "MB/s");
  }
  add_fitted(title, layout->panel_width, out);
}

static void add_row(const layout_t *layout, const shk_rail_maps_t *rail, uint32_t row,
                    shk_text_t *out) {
  const shk_map_grid_t grid = layout->grid;
  const uint16_t median = shk_pair_map_quantile(rail->maps, 0.5);
  add_label(layout, rail->host_order.hosts[(size_t)row * grid.span], out);
  for (uint32_t column = 0; column < grid.side; column++) {
    const uint16_t code = shk_pair_map_cell(rail->maps, grid, row, column).code;
    if (code == 0) {
      add_fitted("", CELL_WIDTH, out);
    } else {
      add_mark(layout->screen, grade_of(rail->maps->metric, code, median), out);
    }
  }
  add_fitted("", layout->panel_width - (layout->label_width + 1 + (grid.side * CELL_WIDTH)), out);
}

static void end_line(shk_text_t *out) {
  while (out->length > 0 && shk_text_get(out)[out->length - 1] == ' ') {
    shk_text_cut(out, out->length - 1);
  }
  shk_text_add(out, "\n");
}

static void add_panels(const layout_t *layout, uint32_t first, uint32_t end, shk_text_t *out) {
  for (uint32_t line = 0; line <= layout->grid.side; line++) {
    for (uint32_t rail = first; rail < end; rail++) {
      add_fitted("", rail == first ? 0 : GAP, out);
      if (line == 0) {
        add_title(layout, rail, out);
      } else {
        add_row(layout, &layout->maps->rails[rail], line - 1, out);
      }
    }
    end_line(out);
  }
}

/* Makes room for a piece of that width: a space, or a new line. */
static void make_room(shk_screen_t screen, size_t width, size_t *used, shk_text_t *out) {
  const bool fits = *used + 1 + width <= screen.columns;
  shk_text_add(out, "%s", *used == 0 ? "" : (fits ? " " : "\n"));
  *used = *used > 0 && fits ? *used + 1 + width : width;
}

static void add_legend(const layout_t *layout, shk_text_t *out) {
  char words[LINE] = "rows send to columns, in the same order";
  size_t used = 0;
  if (layout->grid.span > 1) {
    shk_format_append(words, sizeof words, "; a cell is the worst pair of %u by %u nodes",
                      layout->grid.span, layout->grid.span);
  }
  for (const char *word = words; *word != '\0'; word += strspn(word, " ")) {
    const size_t length = strcspn(word, " ");
    make_room(layout->screen, length, &used, out);
    shk_text_add_bytes(out, word, length);
    word += length;
  }
  shk_text_add(out, "\nof the median:");
  used = strlen("of the median:");
  for (size_t grade = 0; grade < SHK_COUNT_OF(grades); grade++) {
    make_room(layout->screen, CELL_WIDTH + 2 + strlen(grades[grade].meaning), &used, out);
    shk_text_add(out, " ");
    add_mark(layout->screen, grade, out);
    shk_text_add(out, " %s", grades[grade].meaning);
  }
  shk_text_add(out, "\n\n");
}

void shk_heat_map_show(const shk_result_t *result, const shk_pair_maps_t *maps, shk_screen_t screen,
                       shk_text_t *out) {
  enum { NARROWEST_SCREEN = 20, ROOM_FOR_A_TITLE = 26 };
  if (maps->map_count == 0 || maps->host_count < FEWEST_HOSTS ||
      screen.columns < NARROWEST_SCREEN) {
    return;
  }
  layout_t layout = {.result = result, .maps = maps, .screen = screen};
  const size_t domain = shk_result_shared_domain(result);
  for (uint32_t host = 0; host < result->host_count; host++) {
    const size_t length = strlen(result->hosts[host].label);
    const size_t width = SHK_MIN(length - SHK_MIN(length, domain), (size_t)WIDEST_LABEL);
    layout.label_width = SHK_MAX(layout.label_width, (uint32_t)width);
  }
  layout.label_width = SHK_MIN(layout.label_width, screen.columns / 2);
  const uint32_t room = (screen.columns - layout.label_width - 1) / CELL_WIDTH;
  layout.grid = shk_map_grid_of(maps->host_count, SHK_MIN(room, (uint32_t)MOST_SIDE));
  const uint32_t needed = layout.label_width + 1 + (layout.grid.side * CELL_WIDTH);
  layout.panel_width = SHK_MAX(needed, SHK_MIN(screen.columns, (uint32_t)ROOM_FOR_A_TITLE));
  const uint32_t per_row = (screen.columns + GAP) / (layout.panel_width + GAP);
  for (uint32_t first = 0; first < maps->names.count; first += per_row) {
    add_panels(&layout, first, SHK_MIN(first + per_row, maps->names.count), out);
  }
  add_legend(&layout, out);
}
