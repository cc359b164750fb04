#include "core/import/nccl_tests/table.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/import/heading.h"

enum { OTHER, TIME, ALGORITHM_RATE, BUS_RATE, WRONG, LARGEST_ERROR };
enum { MOST_DIGITS = 18, CELLS_IN_A_PIECE = 4 };

static const struct {
  const char *heading;
  uint8_t kind;
} headings[] = {{"time", TIME},        {"cputime", TIME}, {"algbw", ALGORITHM_RATE},
                {"busbw", BUS_RATE},   {"#wrong", WRONG}, {"error", LARGEST_ERROR},
                {"res", LARGEST_ERROR}};

static bool is(const char *word, const char *wanted) {
  return strcmp(word, wanted) == 0;
}

static uint8_t kind_of(const char *word) {
  for (size_t i = 0; i < SHK_COUNT_OF(headings); i++) {
    if (is(word, headings[i].heading)) {
      return headings[i].kind;
    }
  }
  return OTHER;
}

bool shk_nccl_read_header(const shk_nccl_words_t *words, shk_nccl_layout_t *layout) {
  size_t at = is(words->at[0], "timestamp") ? 1 : 0;
  /* The versions of 2017 and 2018 have other headings, and milliseconds. */
  const bool early = is(words->at[at], "bytes") && is(words->at[at + 1], "N");
  if (!is(words->at[at + 2], "type") ||
      !(early || (is(words->at[at], "size") && is(words->at[at + 1], "count")))) {
    return false;
  }
  shk_nccl_layout_t found = {.us_per_unit = early ? 1e3 : 1, .gigabytes_per_unit = 1};
  uint8_t placements = 0;
  for (at += 3; at < words->count && !is(words->at[at], "timestamp"); at++) {
    const uint8_t kind = kind_of(words->at[at]);
    if (kind == TIME && ++placements > 2) {
      break;
    }
    if (placements == 0) {
      found.has_root = found.has_root || is(words->at[at], "root");
    } else {
      found.figures[found.figure_count].placement = (uint8_t)(placements - 1);
      found.figures[found.figure_count++].kind = kind;
    }
  }
  /* What follows the figures, such as rccl-tests' algorithm, is not always in the header's order.
   */
  while (found.figure_count > 0 && found.figures[found.figure_count - 1].kind == OTHER) {
    found.figure_count--;
  }
  if (placements > 0) {
    *layout = found;
  }
  return placements > 0;
}

bool shk_nccl_read_units(const shk_nccl_words_t *words, shk_nccl_layout_t *layout) {
  const bool are_units = is(words->at[0], "(B)") && is(words->at[1], "(elements)");
  for (size_t i = words->count; are_units && i > 0; i--) { /* the first of each kind counts */
    const shk_heading_t heading = shk_heading_read(words->at[i - 1]);
    if (heading.unit > 0 && heading.quantity == SHK_QUANTITY_LATENCY) {
      layout->us_per_unit = heading.unit / 1e3;
    } else if (heading.unit > 0 && heading.quantity == SHK_QUANTITY_BANDWIDTH) {
      layout->gigabytes_per_unit = heading.unit / 1e9;
    }
  }
  return are_units;
}

bool shk_nccl_read_figure(const char *word, double *figure) {
  char *end = NULL;
  *figure = strtod(word, &end);
  if (is(word, "N/A")) {
    *figure = NAN;
    return true;
  }
  return end != word && *end == '\0' && !(*figure < 0);
}

bool shk_nccl_read_count(const char *word, uint64_t *count) {
  const size_t digits = strspn(word, "0123456789");
  if (digits == 0 || digits > MOST_DIGITS || word[digits] != '\0') {
    return false;
  }
  *count = strtoull(word, NULL, 10);
  return true;
}

static bool is_name(const char *word) {
  double figure = 0;
  return isalpha((unsigned char)word[0]) && !shk_nccl_read_figure(word, &figure);
}

static void store(const shk_nccl_layout_t *layout, size_t cell, double figure,
                  shk_nccl_row_t *row) {
  shk_nccl_figures_t *figures = &row->placements[layout->figures[cell].placement];
  const struct {
    double *field;
    double unit;
  } places[] = {[OTHER] = {NULL, 1},
                [TIME] = {&figures->time_us, layout->us_per_unit},
                [ALGORITHM_RATE] = {&figures->algorithm_rate, layout->gigabytes_per_unit},
                [BUS_RATE] = {&figures->bus_rate, layout->gigabytes_per_unit},
                [WRONG] = {&figures->wrong, 1},
                [LARGEST_ERROR] = {&figures->largest_error, 1}};
  const uint8_t kind = layout->figures[cell].kind;
  if (places[kind].field != NULL) {
    *places[kind].field = figure * places[kind].unit;
  }
}

/* Other output may follow the last cell of a piece with no space between, even a digit. No count
 * but 0 starts with a 0. */
static bool read_last_cell(const char *word, uint8_t kind, double *figure) {
  char *end = NULL;
  *figure = kind == WRONG && word[0] == '0' ? 0 : strtod(word, &end);
  if (strncmp(word, "N/A", strlen("N/A")) == 0) {
    *figure = NAN;
    return true;
  }
  return isdigit((unsigned char)word[0]) || shk_nccl_read_figure(word, figure);
}

/* Keeps only whole pieces, since a cut may leave half a number. Tells whether there was one. */
static bool read_pieces(const shk_nccl_layout_t *layout, const shk_nccl_words_t *words, size_t at,
                        shk_nccl_open_row_t *open) {
  const size_t before = open->figure_count;
  shk_nccl_row_t row = open->row;
  bool goes_on = true;
  for (size_t cell = before; goes_on && cell < layout->figure_count && at < words->count;
       cell++, at++) {
    const bool is_last = (cell + 1) % CELLS_IN_A_PIECE == 0 || cell + 1 == layout->figure_count;
    double figure = 0;
    goes_on = shk_nccl_read_figure(words->at[at], &figure);
    if (is_last ? read_last_cell(words->at[at], layout->figures[cell].kind, &figure) : goes_on) {
      store(layout, cell, figure, &row);
      *open = is_last ? (shk_nccl_open_row_t){row, cell + 1} : *open;
    }
  }
  return open->figure_count > before;
}

static bool begin_row_at(const shk_nccl_layout_t *layout, const shk_nccl_words_t *words, size_t at,
                         shk_nccl_open_row_t *open) {
  const shk_nccl_figures_t none = {NAN, NAN, NAN, NAN, NAN};
  shk_nccl_row_t *row = &open->row;
  uint64_t number = 0;
  *open = (shk_nccl_open_row_t){.row = {.root = -1, .placements = {none, none}}};
  if (!shk_nccl_read_count(words->at[at], &row->bytes) ||
      !shk_nccl_read_count(words->at[at + 1], &number) || !is_name(words->at[at + 2])) {
    return false;
  }
  (void)shk_copy_text(row->type, sizeof row->type, words->at[at + 2]);
  at += 3;
  /* Some collectives leave this cell blank. */
  if (is_name(words->at[at])) {
    (void)shk_copy_text(row->op, sizeof row->op, words->at[at++]);
  }
  if (layout->has_root) {
    char *end = NULL;
    const long long root = strtoll(words->at[at], &end, 10);
    row->root = end == words->at[at] || root < 0 || root >= SHK_MAX_RANKS ? -1 : root;
    if (end == words->at[at] || *end != '\0') {
      return end != words->at[at] || at == words->count;
    }
    at++;
  }
  (void)read_pieces(layout, words, at, open);
  return true;
}

/* After other output that lacked its newline, only a row with figures is believed. */
bool shk_nccl_begin_row(const shk_nccl_layout_t *layout, const shk_nccl_words_t *words,
                        shk_nccl_open_row_t *open) {
  for (size_t at = 0; layout->figure_count > 0 && !words->is_comment && at + 2 < words->count;
       at++) {
    shk_nccl_open_row_t found;
    if (begin_row_at(layout, words, at, &found) && (at == 0 || found.figure_count > 0)) {
      *open = found;
      return true;
    }
  }
  return false;
}

/* A time is printed with decimals unless it is long, so that stray counts are not taken for a
 * piece. */
bool shk_nccl_continue_row(const shk_nccl_layout_t *layout, const shk_nccl_words_t *words,
                           shk_nccl_open_row_t *open) {
  const bool is_a_time =
      strchr(words->at[0], '.') != NULL || strlen(words->at[0]) >= strlen("10000");
  return is_a_time && !words->is_comment && read_pieces(layout, words, 0, open);
}
