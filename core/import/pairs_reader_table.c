/* ringpingpong's table, alone or amid a job's other output:
 *
 *   Ring Ping Pong Results (1024 bytes)
 *   Source               Destination          Time [usec]
 *   node01               node02                     1.83
 *
 * Its "Bandwidth Results" have the same shape, in Mbytes/sec. It saves both without their titles.
 */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/analysis/confirm.h"
#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"
#include "core/config/quote.h"
#include "core/import/host_table.h"
#include "core/import/pairs_reader.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define TITLE "Ring Ping Pong Results"
#define BANDWIDTH_TITLE "Ring Ping Pong Bandwidth Results"
#define RAIL_LINE "bandwidth on "
#define HOW_TO_HEAD "put 'Source Destination usec' or 'Source Destination MB/s' above it"

/* Gigabit Ethernet moves more megabytes a second, and takes fewer microseconds. */
#define LONGEST_UNTITLED_LATENCY 100

enum { RINGPINGPONG_BYTES = 1024, WORDS_IN_A_ROW = 3 };

static const shk_heading_t microseconds = {.quantity = SHK_QUANTITY_LATENCY, .unit = 1e3};
static const shk_heading_t megabytes = {.quantity = SHK_QUANTITY_BANDWIDTH, .unit = 1e6};

/* Cuts off up to one word more than a row has. */
static size_t cut_words(char *line, const char **words) {
  char *rest = NULL;
  size_t count = 0;
  for (const char *word = strtok_r(line, BLANKS, &rest);
       word != NULL && word[0] != '#' && count <= WORDS_IN_A_ROW;
       word = strtok_r(NULL, BLANKS, &rest)) {
    words[count++] = word;
  }
  return count;
}

/* *figure is -1 where the row has a status in its place, or nothing. */
static shk_status_t parse_row(const char *const *words, shk_pair_row_t *row, double *figure,
                              shk_error_t *error) {
  *row = (shk_pair_row_t){.source = words[0], .destination = words[1], .status = "ok"};
  *figure = -1;
  SHK_TRY(shk_label_check(words[0], error));
  SHK_TRY(shk_label_check(words[1], error));
  if (strcasecmp(words[2], "failed") == 0) {
    row->status = "failed";
  } else if (strcasecmp(words[2], "corrupt") == 0) {
    row->status = "corrupt";
  } else {
    SHK_TRY(shk_csv_parse_number(words[2], ' ', figure, error));
  }
  return SHK_OK;
}

static shk_status_t visit_row(const shk_pairs_reader_t *reader, const shk_heading_t *heading,
                              const char *const *words, const char *rail, shk_error_t *error) {
  shk_pair_row_t row;
  double figure = 0;
  SHK_TRY(parse_row(words, &row, &figure, error));
  const bool is_rate = heading->quantity == SHK_QUANTITY_BANDWIDTH;
  *(is_rate ? &row.bytes_per_second : &row.latency_ns) = SHK_MAX(figure, 0) * heading->unit;
  if (is_rate && heading->unit > 0 && figure >= 0 && row.bytes_per_second <= 0) {
    row.status = "failed";
  }
  row.rail = rail;
  row.has_bytes = reader->table.has_title || !is_rate;
  row.bytes = reader->table.has_title ? reader->table.bytes : RINGPINGPONG_BYTES;
  return reader->visit(reader->context, &row, false, error);
}

/* Numbers with no unit are taken for microseconds only if that can hide no fault: if they are
 * small, and none would be slow as a bandwidth. Overwrites them. */
static bool may_pass_for_times(float *figures, size_t count) {
  const double lowest = shk_quantile(figures, count, 0);
  shk_limit_t limit = {.reference = shk_median(figures, count),
                       .tolerance = SHK_TOLERANCE_BETWEEN_NODES};
  limit.noise = shk_log_spread(figures, count);
  return limit.reference < LONGEST_UNTITLED_LATENCY && !shk_score_is_slow(&limit, lowest);
}

/* For rows with no unit. A heading that has none leaves them without figures. */
static shk_status_t choose_heading(shk_pairs_reader_t *reader, shk_heading_t *heading,
                                   shk_error_t *error) {
  float *figures = calloc(reader->table.held_rows, sizeof *figures);
  if (figures == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  size_t count = 0;
  for (const char *line = shk_text_get(&reader->table.held); *line != '\0';
       line += strcspn(line, "\n") + 1) {
    figures[count] = strtof(line, NULL);
    count += figures[count] > 0 ? 1 : 0;
  }
  const bool is_named_otherwise =
      heading->quantity != SHK_QUANTITY_UNKNOWN && heading->quantity != SHK_QUANTITY_LATENCY;
  if (!is_named_otherwise && may_pass_for_times(figures, count)) {
    *heading = microseconds;
    shk_format(reader->assumed, sizeof reader->assumed,
               "has a table with no unit, which is read as microseconds; to be sure, " HOW_TO_HEAD);
  } else {
    shk_format(reader->unplaced, sizeof reader->unplaced,
               "a table with no unit is not judged, since its numbers may be times or "
               "bandwidths; " HOW_TO_HEAD);
  }
  free(figures);
  return SHK_OK;
}

/* A held row is its figure, and then its three words. */
shk_status_t shk_pairs_release_table(shk_pairs_reader_t *reader, const char *rail,
                                     shk_error_t *error) {
  shk_text_t *held = &reader->table.held;
  shk_heading_t heading = reader->table.heading;
  char *rest = NULL;
  if (held->failed) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  if (held->length == 0) {
    return SHK_OK;
  }
  SHK_TRY(heading.unit > 0 ? SHK_OK : choose_heading(reader, &heading, error));
  for (char *line = strtok_r(held->data, "\n", &rest); line != NULL;
       line = strtok_r(NULL, "\n", &rest)) {
    const char *words[WORDS_IN_A_ROW + 1] = {"", "", "", ""};
    (void)cut_words(line + strcspn(line, " "), words);
    SHK_TRY(visit_row(reader, &heading, words, rail, error));
  }
  shk_text_clear(held);
  reader->table.held_rows = 0;
  return SHK_OK;
}

static shk_status_t add_row(shk_pairs_reader_t *reader, const char *const *words,
                            shk_error_t *error) {
  shk_table_reader_t *table = &reader->table;
  /* Such a table is longer than any that shakedown prints, so no rail follows it. */
  if (++table->row_count > SHK_TABLE_ROWS && table->heading.unit > 0) {
    SHK_TRY(shk_pairs_release_table(reader, "", error));
    return visit_row(reader, &table->heading, words, "", error);
  }
  shk_pair_row_t row;
  double figure = 0;
  SHK_TRY(parse_row(words, &row, &figure, error));
  shk_text_add(&table->held, "%g %s %s %s\n", figure, words[0], words[1], words[2]);
  table->held_rows++;
  return SHK_OK;
}

static void open_table(shk_pairs_reader_t *reader) {
  reader->format = SHK_PAIRS_TABLE;
  reader->table.open = true;
}

static shk_status_t read_title(shk_pairs_reader_t *reader, const char *title,
                               const shk_heading_t *heading, shk_error_t *error) {
  shk_table_reader_t *table = &reader->table;
  SHK_TRY(shk_pairs_release_table(reader, "", error));
  open_table(reader);
  const char *size = title + strcspn(title, DIGITS);
  table->heading = *heading;
  table->has_title = true;
  table->bytes = *size == '\0' ? RINGPINGPONG_BYTES : strtoull(size, NULL, 10);
  table->row_count = 0;
  return SHK_OK;
}

/* What follows the first word of the line, if that is one of the `words`; or else NULL. */
static const char *skip_word(const char *line, const char *words) {
  char key[16];
  const size_t length = strcspn(line, BLANKS);
  shk_format(key, sizeof key, " %.*s ", (int)SHK_MIN(length, sizeof key), line);
  return strcasestr(words, key) == NULL ? NULL : line + length + strspn(line + length, BLANKS);
}

/* The title above it stands where the header names no unit, unless the two disagree. */
static shk_status_t read_header(shk_pairs_reader_t *reader, const char *text, shk_error_t *error) {
  shk_table_reader_t *table = &reader->table;
  const shk_heading_t heading = shk_heading_read(text);
  SHK_TRY(shk_pairs_release_table(reader, "", error));
  open_table(reader);
  table->has_title = table->has_title && table->row_count == 0;
  table->row_count = 0;
  const bool agrees =
      heading.quantity == SHK_QUANTITY_UNKNOWN || heading.quantity == table->heading.quantity;
  if (heading.unit > 0 || !table->has_title || !agrees) {
    table->heading = heading;
    table->heading.unit = heading.quantity == SHK_QUANTITY_SIZE ? 0 : heading.unit;
    shk_pairs_note_unit(reader, text, &heading);
  }
  return SHK_OK;
}

/* Outside a table, three words may as well be "Exit status 0". */
static bool looks_like_a_row(const char *const *words) {
  const size_t whole = strspn(words[2], DIGITS);
  const bool as_printed = whole > 0 && strlen(words[2] + whole) == 3 &&
                          (words[2][whole] == '.' || words[2][whole] == ',');
  const bool numbered = strpbrk(words[0], DIGITS) != NULL && strpbrk(words[1], DIGITS) != NULL;
  shk_pair_row_t row;
  double figure = 0;
  return (as_printed || numbered) && parse_row(words, &row, &figure, NULL) == SHK_OK;
}

static shk_status_t read_words(shk_pairs_reader_t *reader, char *line, shk_error_t *error) {
  const char *words[WORDS_IN_A_ROW + 1] = {"", "", "", ""};
  const size_t count = cut_words(line, words);
  if (count == WORDS_IN_A_ROW && (reader->table.open || looks_like_a_row(words))) {
    open_table(reader);
    return add_row(reader, words, error);
  }
  if (!reader->table.open || count == 0) {
    return SHK_OK;
  }
  if (strcmp(words[0], "...") == 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "the table leaves most pairs out; give the folder that --out saves");
  }
  return SHK_FAIL(
      error, SHK_ERR_INVALID,
      "the row of %s is not a source, a destination and a figure; a blank line ends the "
      "table",
      shk_quote(words[0]).text);
}

shk_status_t shk_pairs_read_table_line(shk_pairs_reader_t *reader, char *line, shk_error_t *error) {
  line += strspn(line, BLANKS);
  if (line[strspn(line, BLANKS "-=")] == '\0') {
    reader->table.open = reader->table.open && reader->table.row_count == 0;
    return SHK_OK;
  }
  if (strncasecmp(line, TITLE, strlen(TITLE)) == 0) {
    return read_title(reader, line, &microseconds, error);
  }
  if (strncasecmp(line, BANDWIDTH_TITLE, strlen(BANDWIDTH_TITLE)) == 0) {
    return read_title(reader, line, &megabytes, error);
  }
  const char *heading = skip_word(line, " source src ");
  heading = heading == NULL ? NULL : skip_word(heading, " destination dest dst ");
  if (heading != NULL) {
    return read_header(reader, heading, error);
  }
  if (strncmp(line, RAIL_LINE, strlen(RAIL_LINE)) == 0) {
    char *end = strstr(line, ": ");
    if (end != NULL) {
      *end = '\0';
      return shk_pairs_release_table(reader, line + strlen(RAIL_LINE), error);
    }
  }
  return read_words(reader, line, error);
}
