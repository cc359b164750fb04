#include "core/import/nccl_tests/table.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { OTHER, TIME, ALGORITHM_RATE, BUS_RATE, WRONG, LARGEST_ERROR };
enum { MOST_DIGITS = 18 };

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
  size_t at = is(words->at[1], "timestamp") ? 2 : 1;
  /* The versions of 2017 and 2018 have other headings, and milliseconds. */
  const bool early = is(words->at[at], "bytes") && is(words->at[at + 1], "N");
  if (!is(words->at[0], "#") || !is(words->at[at + 2], "type") ||
      !(early || (is(words->at[at], "size") && is(words->at[at + 1], "count")))) {
    return false;
  }
  shk_nccl_layout_t found = {.us_per_unit = early ? 1e3 : 1};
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
  if (placements > 0) {
    *layout = found;
  }
  return placements > 0;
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

static void store(uint8_t kind, double figure, double us_per_unit, shk_nccl_figures_t *figures) {
  double *const fields[] = {[OTHER] = NULL,
                            [TIME] = &figures->time_us,
                            [ALGORITHM_RATE] = &figures->algorithm_rate,
                            [BUS_RATE] = &figures->bus_rate,
                            [WRONG] = &figures->wrong,
                            [LARGEST_ERROR] = &figures->largest_error};
  if (fields[kind] != NULL) {
    *fields[kind] = kind == TIME ? figure * us_per_unit : figure;
  }
}

shk_nccl_fit_t shk_nccl_read_row(const shk_nccl_layout_t *layout, const shk_nccl_words_t *words,
                                 shk_nccl_row_t *row) {
  const shk_nccl_figures_t none = {NAN, NAN, NAN, NAN, NAN};
  uint64_t number = 0;
  *row = (shk_nccl_row_t){.root = -1, .placements = {none, none}};
  if (layout->figure_count == 0 || !shk_nccl_read_count(words->at[0], &row->bytes) ||
      !shk_nccl_read_count(words->at[1], &number) || !is_name(words->at[2])) {
    return SHK_NCCL_NO_ROW;
  }
  (void)shk_copy_text(row->type, sizeof row->type, words->at[2]);
  size_t at = 3;
  /* Some collectives leave this cell blank. */
  if (is_name(words->at[at])) {
    (void)shk_copy_text(row->op, sizeof row->op, words->at[at++]);
  }
  if (layout->has_root) {
    if (shk_nccl_read_count(words->at[at], &number)) {
      row->root = (int64_t)number;
    } else if (!is(words->at[at], "-1")) {
      return SHK_NCCL_PART_OF_A_ROW;
    }
    at++;
  }
  for (size_t i = 0; i < layout->figure_count; i++) {
    double figure = 0;
    if (at + i >= words->count || !shk_nccl_read_figure(words->at[at + i], &figure)) {
      return SHK_NCCL_PART_OF_A_ROW;
    }
    store(layout->figures[i].kind, figure, layout->us_per_unit,
          &row->placements[layout->figures[i].placement]);
  }
  return SHK_NCCL_WHOLE_ROW;
}
