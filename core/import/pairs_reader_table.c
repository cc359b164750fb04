/* ringpingpong's table, alone or amid a job's other output:
 *
 *   Ring Ping Pong Results (1024 bytes)
 *   Source               Destination          Time [usec]
 *   node01               node02                     1.83
 */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/config/quote.h"
#include "core/import/host_table.h"
#include "core/import/pairs_reader.h"

#define BLANKS " \t"
#define DIGITS "0123456789"
#define TITLE "Ring Ping Pong Results"
#define RAIL_LINE "bandwidth on "

enum { RINGPINGPONG_BYTES = 1024, WORDS_IN_A_ROW = 3 };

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

static shk_status_t parse_row(const char *const *words, shk_pair_row_t *row, shk_error_t *error) {
  *row = (shk_pair_row_t){.source = words[0], .destination = words[1], .status = "ok"};
  SHK_TRY(shk_label_check(words[0], error));
  SHK_TRY(shk_label_check(words[1], error));
  if (strcasecmp(words[2], "failed") == 0) {
    row->status = "failed";
  } else if (strcasecmp(words[2], "corrupt") == 0) {
    row->status = "corrupt";
  } else {
    double time_us = 0;
    SHK_TRY(shk_csv_parse_number(words[2], ' ', &time_us, error));
    row->latency_ns = time_us > 0 ? time_us * 1e3 : 0;
  }
  return SHK_OK;
}

static shk_status_t visit_row(const shk_pairs_reader_t *reader, const char *const *words,
                              const char *rail, shk_error_t *error) {
  shk_pair_row_t row;
  SHK_TRY(parse_row(words, &row, error));
  row.rail = rail;
  row.has_bytes = true;
  row.bytes = reader->table.bytes;
  return reader->visit(reader->context, &row, false, error);
}

shk_status_t shk_pairs_release_table(shk_pairs_reader_t *reader, const char *rail,
                                     shk_error_t *error) {
  shk_text_t *held = &reader->table.held;
  char *rest = NULL;
  if (held->failed) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  for (char *line = held->length == 0 ? NULL : strtok_r(held->data, "\n", &rest); line != NULL;
       line = strtok_r(NULL, "\n", &rest)) {
    const char *words[WORDS_IN_A_ROW + 1] = {"", "", "", ""};
    (void)cut_words(line, words);
    SHK_TRY(visit_row(reader, words, rail, error));
  }
  shk_text_clear(held);
  return SHK_OK;
}

static shk_status_t add_row(shk_pairs_reader_t *reader, const char *const *words,
                            shk_error_t *error) {
  shk_table_reader_t *table = &reader->table;
  if (++table->row_count > SHK_TABLE_ROWS) { /* longer than any that shakedown prints */
    SHK_TRY(shk_pairs_release_table(reader, "", error));
    return visit_row(reader, words, "", error);
  }
  shk_pair_row_t row;
  SHK_TRY(parse_row(words, &row, error));
  shk_text_add(&table->held, "%s %s %s\n", words[0], words[1], words[2]);
  return SHK_OK;
}

static void open_table(shk_pairs_reader_t *reader) {
  if (reader->format != SHK_PAIRS_TABLE) {
    reader->table.bytes = RINGPINGPONG_BYTES;
  }
  reader->format = SHK_PAIRS_TABLE;
  reader->table.open = true;
}

static shk_status_t read_title(shk_pairs_reader_t *reader, const char *rest, shk_error_t *error) {
  SHK_TRY(shk_pairs_release_table(reader, "", error));
  open_table(reader);
  rest += strcspn(rest, DIGITS);
  reader->table.bytes = *rest == '\0' ? RINGPINGPONG_BYTES : strtoull(rest, NULL, 10);
  reader->table.row_count = 0;
  return SHK_OK;
}

/* Outside a table, three words may as well be "Exit status 0". */
static bool looks_like_a_row(const char *const *words) {
  const size_t whole = strspn(words[2], DIGITS);
  const bool as_printed = whole > 0 && strlen(words[2] + whole) == 3 &&
                          (words[2][whole] == '.' || words[2][whole] == ',');
  const bool numbered = strpbrk(words[0], DIGITS) != NULL && strpbrk(words[1], DIGITS) != NULL;
  return shk_label_check(words[0], NULL) == SHK_OK && shk_label_check(words[1], NULL) == SHK_OK &&
         (as_printed || numbered);
}

static shk_status_t read_words(shk_pairs_reader_t *reader, char *line, shk_error_t *error) {
  const char *words[WORDS_IN_A_ROW + 1] = {"", "", "", ""};
  const size_t count = cut_words(line, words);
  if (strcasecmp(words[0], "source") == 0 && strcasecmp(words[1], "destination") == 0) {
    open_table(reader);
    return SHK_OK;
  }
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
  return SHK_FAIL(error, SHK_ERR_INVALID,
                  "the row of %s is not a source, a destination and a time; a blank line ends the "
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
    return read_title(reader, line + strlen(TITLE), error);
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
