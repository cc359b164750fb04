#include "core/import/nccl_tests/stream.h"

#include <math.h>
#include <string.h>

static const struct {
  const char *words[4];
  shk_nccl_part_t part;
} markers[] = {
    {{"#", "nccl-tests", "version"}, SHK_NCCL_BANNER},
    {{"#", "shakedown,", "over"}, SHK_NCCL_BANNER},
    {{"#", "Collective", "test", "starting:"}, SHK_NCCL_TITLE},
    {{"#", "nThread"}, SHK_NCCL_SETUP},
    {{"nThread"}, SHK_NCCL_SETUP},
    {{"#", "Using", "devices"}, SHK_NCCL_DEVICES},
    {{"#", "Out", "of", "bounds"}, SHK_NCCL_TOTAL},
    {{"Out", "of", "bounds", "values"}, SHK_NCCL_TOTAL},
    {{"#", "Avg", "bus", "bandwidth"}, SHK_NCCL_TOTAL},
    {{"Avg", "bus", "bandwidth", ":"}, SHK_NCCL_TOTAL},
};

/* The word that many after the given one, or "". */
static const char *after(const shk_nccl_words_t *words, const char *word, size_t distance) {
  for (size_t i = 0; i + distance < words->count; i++) {
    if (strcmp(words->at[i], word) == 0) {
      return words->at[i + distance];
    }
  }
  return "";
}

shk_nccl_part_t shk_nccl_recognise_part(const shk_nccl_words_t *words) {
  for (size_t i = 0; i < SHK_COUNT_OF(markers); i++) {
    bool same = true;
    for (size_t k = 0; same && k < SHK_COUNT_OF(markers[i].words); k++) {
      same = markers[i].words[k] == NULL || strcmp(markers[i].words[k], words->at[k]) == 0;
    }
    if (same) {
      return markers[i].part;
    }
  }
  if (strcmp(words->at[0], "#") == 0 && strcmp(words->at[1], "Rank") == 0 &&
      strcmp(after(words, "on", 2), "device") == 0) {
    return SHK_NCCL_RANK;
  }
  shk_nccl_layout_t layout;
  return shk_nccl_read_header(words, &layout) ? SHK_NCCL_HEADER : SHK_NCCL_NO_PART;
}

static shk_status_t read_rank(shk_nccl_test_t *test, const shk_nccl_words_t *words,
                              shk_error_t *error) {
  uint64_t rank = UINT64_MAX;
  uint64_t group = 0;
  char device[SHK_HOST_NAME_SIZE];
  (void)shk_nccl_read_count(words->at[2], &rank);
  (void)shk_nccl_read_count(after(words, "Group", 1), &group);
  shk_format(device, sizeof device, "%s %s", after(words, "on", 3), after(words, "on", 4));
  return shk_nccl_test_add_rank(test, rank, group, after(words, "on", 1), device, error);
}

static void read_total(shk_nccl_test_t *test, const shk_nccl_words_t *words) {
  const bool failed = strcmp(after(words, ":", 2), "FAILED") == 0;
  double figure = 0;
  const bool has_figure = shk_nccl_read_figure(after(words, ":", 1), &figure);
  if (after(words, "bounds", 0)[0] != '\0') {
    test->has_check_total = has_figure;
    test->check_failed = test->check_failed || failed || (has_figure && figure > 0);
  } else {
    test->has_mean = has_figure;
    test->mean_bus_rate = figure;
    test->too_slow = test->too_slow || failed;
  }
}

/* Of an unfinished row, the out-of-place figures are kept if they are complete. */
shk_status_t shk_nccl_stream_end(shk_nccl_stream_t *stream, shk_error_t *error) {
  shk_nccl_words_t words;
  shk_nccl_row_t row;
  shk_nccl_split(shk_text_get(&stream->open_row), stream->open_row.length, &words);
  if (stream->open_row.failed) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  shk_text_clear(&stream->open_row);
  if (shk_nccl_read_row(&stream->layout, &words, &row) == SHK_NCCL_NO_ROW) {
    return SHK_OK;
  }
  stream->test.broken_rows++;
  row.placements[1] = (shk_nccl_figures_t){NAN, NAN, NAN, NAN, NAN};
  if (!isnan(row.placements[0].wrong)) {
    shk_nccl_test_add_row(&stream->test, &row);
  }
  return SHK_OK;
}

/* Cells come four at a time, so that a stray number is not taken for the rest of a row. */
static bool are_figures(const shk_nccl_words_t *words) {
  double figure = 0;
  bool all = true;
  for (size_t i = 0; i < 4; i++) {
    all = all && shk_nccl_read_figure(words->at[i], &figure);
  }
  return all;
}

static shk_status_t read_cells(shk_nccl_stream_t *stream, const shk_nccl_words_t *words, bool *used,
                               shk_error_t *error) {
  shk_nccl_row_t row;
  const bool begins = shk_nccl_read_row(&stream->layout, words, &row) != SHK_NCCL_NO_ROW;
  *used = begins || (stream->open_row.length > 0 && stream->open_row.length < SHK_NCCL_LINE_SIZE &&
                     are_figures(words));
  if (!*used) {
    return SHK_OK;
  }
  SHK_TRY(begins ? shk_nccl_stream_end(stream, error) : SHK_OK);
  for (size_t i = 0; i < words->count; i++) {
    shk_text_add(&stream->open_row, "%s ", words->at[i]);
  }
  shk_nccl_words_t cells;
  shk_nccl_split(shk_text_get(&stream->open_row), stream->open_row.length, &cells);
  if (shk_nccl_read_row(&stream->layout, &cells, &row) != SHK_NCCL_WHOLE_ROW) {
    return SHK_OK;
  }
  shk_text_clear(&stream->open_row);
  shk_nccl_test_add_row(&stream->test, &row);
  return SHK_OK;
}

/* Shakedown knows of faults that the table does not show, such as a rank that was lost. */
static void read_own_verdict(shk_nccl_test_t *test, const char *text) {
  if (strstr(text, "FAIL: ") != NULL) {
    shk_format(test->own_fault, sizeof test->own_fault,
               "the run found a fault that its table does not show; its result.json has it");
  } else if (strstr(text, "INCOMPLETE: ") != NULL) {
    shk_format(test->failure, sizeof test->failure, "the run was incomplete");
  }
}

shk_status_t shk_nccl_stream_read(shk_nccl_stream_t *stream, const char *text,
                                  const shk_nccl_words_t *words, bool *used, shk_error_t *error) {
  const shk_nccl_part_t part = shk_nccl_recognise_part(words);
  shk_nccl_test_t *test = &stream->test;
  if (part == SHK_NCCL_NO_PART) {
    if (stream->is_ours) {
      read_own_verdict(test, text);
    }
    return read_cells(stream, words, used, error);
  }
  *used = true;
  stream->reached = SHK_MAX(stream->reached, part);
  if (part == SHK_NCCL_BANNER) {
    stream->is_ours = strcmp(words->at[1], "shakedown,") == 0;
  } else if (part == SHK_NCCL_TITLE) {
    shk_nccl_find_name(words->at[4], test->name, sizeof test->name);
  } else if (part == SHK_NCCL_RANK) {
    return read_rank(test, words, error);
  } else if (part == SHK_NCCL_HEADER) {
    (void)shk_nccl_read_header(words, &stream->layout);
  } else if (part == SHK_NCCL_TOTAL) {
    read_total(test, words);
  }
  return SHK_OK;
}

void shk_nccl_stream_free(shk_nccl_stream_t *stream) {
  shk_nccl_test_free(&stream->test);
  shk_text_free(&stream->open_row);
  *stream = (shk_nccl_stream_t){0};
}
