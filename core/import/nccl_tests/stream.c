#include "core/import/nccl_tests/stream.h"

#include <string.h>

/* Most begin with a '#', which pasting or a script may have taken away. */
static const struct {
  const char *words[4];
  shk_nccl_part_t part;
} markers[] = {
    {{"nccl-tests", "version"}, SHK_NCCL_BANNER},
    {{"rccl-tests", "version"}, SHK_NCCL_BANNER},
    {{"shakedown,", "over"}, SHK_NCCL_BANNER},
    {{"Collective", "test", "starting:"}, SHK_NCCL_TITLE},
    {{"nThread"}, SHK_NCCL_SETUP},
    {{"Using", "devices", ""}, SHK_NCCL_DEVICES},
    {{"Out", "of", "bounds", "values"}, SHK_NCCL_TOTAL},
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
  if (strcmp(words->at[0], "Rank") == 0 && after(words, "Pid", 0)[0] != '\0' &&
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
  (void)shk_nccl_read_count(words->at[1], &rank);
  (void)shk_nccl_read_count(after(words, "Group", 1), &group);
  shk_format(device, sizeof device, "%s %s", after(words, "on", 3), after(words, "on", 4));
  char model[sizeof test->gpu] = "";
  const size_t first =
      after(words, "on", 4)[0] == '[' ? 5 : 4; /* after the bus id, if there is one */
  for (size_t i = first; after(words, "on", i)[0] != '\0'; i++) {
    shk_format_append(model, sizeof model, "%s%s", i == first ? "" : " ", after(words, "on", i));
  }
  shk_nccl_test_add_gpu(test, model);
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

/* Of an unfinished row, the figures that are complete are kept. */
void shk_nccl_stream_end(shk_nccl_stream_t *stream) {
  const shk_nccl_open_row_t *open = &stream->open_row;
  if (stream->has_open_row && open->figure_count < stream->layout.figure_count) {
    stream->test.broken_rows++;
  }
  if (stream->has_open_row && open->figure_count > 0) {
    shk_nccl_test_add_row(&stream->test, &open->row);
  }
  stream->has_open_row = false;
}

static bool read_cells(shk_nccl_stream_t *stream, const shk_nccl_words_t *words) {
  shk_nccl_open_row_t next;
  if (shk_nccl_begin_row(&stream->layout, words, &next)) {
    shk_nccl_stream_end(stream);
    stream->open_row = next;
    stream->has_open_row = true;
    return true;
  }
  return stream->has_open_row && shk_nccl_continue_row(&stream->layout, words, &stream->open_row);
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
    *used = shk_nccl_read_units(words, &stream->layout) || read_cells(stream, words);
    return SHK_OK;
  }
  *used = true;
  stream->reached = SHK_MAX(stream->reached, part);
  if (part == SHK_NCCL_BANNER) {
    stream->is_ours = strcmp(words->at[0], "shakedown,") == 0;
  } else if (part == SHK_NCCL_TITLE) {
    shk_nccl_find_name(words->at[3], test->name, sizeof test->name);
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
  *stream = (shk_nccl_stream_t){0};
}
