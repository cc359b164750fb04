#include "core/config/csv.h"

#include <ctype.h>
#include <string.h>

#include "core/config/quote.h"

#define NO_BREAK_SPACE "\xC2\xA0"

enum { NO_COLUMN = SHK_CSV_MOST_COLUMNS, LONGEST_ROW = 65536 };

static char *skip_blanks(char *text, char separator) {
  for (;;) {
    if (*text == ' ' || (*text == '\t' && separator != '\t')) {
      text++;
    } else if (text[0] == NO_BREAK_SPACE[0] && text[1] == NO_BREAK_SPACE[1]) {
      text += 2;
    } else {
      return text;
    }
  }
}

static void end_cell(const char *cell, char *end) {
  for (;;) {
    if (end > cell && (end[-1] == ' ' || end[-1] == '\t')) {
      end--;
    } else if (end > cell + 1 && end[-2] == NO_BREAK_SPACE[0] && end[-1] == NO_BREAK_SPACE[1]) {
      end -= 2;
    } else {
      *end = '\0';
      return;
    }
  }
}

/* Cuts off the next cell. *cursor is NULL after the last. */
static const char *take_cell(char **cursor, char separator) {
  char *cell = skip_blanks(*cursor, separator);
  if (*cell != '"') {
    char *end = strchrnul(cell, separator);
    *cursor = *end == '\0' ? NULL : end + 1;
    end_cell(cell, end);
    return cell;
  }
  char *from = cell;
  char *to = cell;
  for (from++; *from != '\0' && (*from != '"' || from[1] == '"'); from++) {
    from += *from == '"' ? 1 : 0;
    *to++ = *from;
  }
  from += *from == '"' ? 1 : 0;
  while (*from != '\0' && *from != separator) {
    *to++ = *from++;
  }
  *cursor = *from == '\0' ? NULL : from + 1;
  end_cell(cell, to);
  return skip_blanks(cell, separator);
}

/* Only a quote at the start of a cell opens one, so that 3.5" is plain text. */
static bool ends_in_quotes(const char *line, char separator, bool quoted) {
  bool at_start = !quoted;
  for (const char *at = line; *at != '\0'; at++) {
    if (*at == '"' && (quoted || at_start)) {
      quoted = !quoted;
      at_start = !quoted;
    } else if (!quoted) {
      at_start = *at == separator || (at_start && *at == ' ');
    }
  }
  return quoted;
}

static uint8_t column_of(const shk_csv_schema_t *schema, const char *heading) {
  char key[SHK_CSV_HEADING_SIZE] = " ";
  size_t length = 1;
  for (const char *at = heading; *at != '\0' && length + 2 < sizeof key; at++) {
    if (isalnum((unsigned char)*at)) {
      key[length++] = (char)tolower((unsigned char)*at);
    }
  }
  key[length] = ' ';
  for (size_t column = 0; column < SHK_CSV_MOST_COLUMNS; column++) {
    if (schema->headings[column] != NULL && strstr(schema->headings[column], key) != NULL) {
      return (uint8_t)column;
    }
  }
  return NO_COLUMN;
}

void shk_csv_use(shk_csv_t *csv, size_t at, uint8_t column) {
  csv->column_at[at] = column;
  (void)shk_copy_text(csv->headings[column], SHK_CSV_HEADING_SIZE, csv->all_headings[at]);
}

bool shk_csv_is_used(const shk_csv_t *csv, size_t at) {
  return csv->column_at[at] < NO_COLUMN;
}

/* Returns a bit for each column found. *twice is one that two cells claim, or NO_COLUMN. */
static uint32_t map_columns(shk_csv_t *csv, char *cursor, uint8_t *twice) {
  uint32_t found = 0;
  *twice = NO_COLUMN;
  memset(csv->headings, 0, sizeof csv->headings);
  for (csv->width = 0; cursor != NULL && csv->width < SHK_CSV_MOST_CELLS; csv->width++) {
    const char *heading = take_cell(&cursor, csv->separator);
    const uint8_t column = column_of(csv->schema, heading);
    csv->all_headings[csv->width] = heading;
    csv->column_at[csv->width] = NO_COLUMN;
    if (column < NO_COLUMN) {
      *twice = (found & (1U << column)) != 0 ? column : *twice;
      found |= 1U << column;
      shk_csv_use(csv, csv->width, column);
    }
  }
  return found;
}

shk_status_t shk_csv_read_header(shk_csv_t *csv, const char *line, bool *found,
                                 shk_error_t *error) {
  *found = false;
  for (const char *separator = ",;\t"; *separator != '\0' && !*found; separator++) {
    uint8_t twice = NO_COLUMN;
    csv->separator = *separator;
    *found =
        strchr(line, *separator) != NULL && shk_copy_text(csv->header, sizeof csv->header, line) &&
        (map_columns(csv, csv->header, &twice) & csv->schema->required) == csv->schema->required;
    if (*found && twice < NO_COLUMN) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "the column %s repeats an earlier one",
                      shk_quote(csv->headings[twice]).text);
    }
  }
  return SHK_OK;
}

static shk_status_t split(shk_csv_t *csv, char *cursor, bool *is_row, shk_error_t *error) {
  for (size_t column = 0; column < SHK_CSV_MOST_COLUMNS; column++) {
    csv->cells[column] = "";
  }
  for (size_t at = 0; cursor != NULL || at < csv->width; at++) {
    const char *cell = cursor == NULL ? "" : take_cell(&cursor, csv->separator);
    if (at >= csv->width && cell[0] != '\0') {
      return SHK_FAIL(error, SHK_ERR_INVALID,
                      "has more cells than the header's %zu; a cell with a '%c' needs quotes",
                      csv->width, csv->separator);
    }
    if (at >= csv->width) {
      continue;
    }
    csv->all_cells[at] = cell;
    if (csv->column_at[at] < NO_COLUMN && cell[0] != '\0') {
      const uint8_t column = csv->column_at[at];
      csv->cells[column] = cell;
      *is_row = *is_row || strcmp(cell, csv->all_headings[at]) != 0;
    }
  }
  return SHK_OK;
}

shk_status_t shk_csv_read_row(shk_csv_t *csv, char *line, bool *is_row, shk_error_t *error) {
  *is_row = false;
  if (!csv->continued) {
    if (line[0] == '#') {
      return SHK_OK;
    }
    if (strchr(line, '"') == NULL) {
      return split(csv, line, is_row, error);
    }
    shk_text_clear(&csv->pending);
  }
  shk_text_add(&csv->pending, "%s%s", csv->continued ? " " : "", line);
  if (csv->pending.failed || csv->pending.data == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  csv->continued = ends_in_quotes(line, csv->separator, csv->continued);
  if (!csv->continued) {
    return split(csv, csv->pending.data, is_row, error);
  }
  return csv->pending.length > LONGEST_ROW ? shk_csv_finish(csv, error) : SHK_OK;
}

shk_status_t shk_csv_finish(const shk_csv_t *csv, shk_error_t *error) {
  if (csv->continued) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "a quote is never closed in the row %s",
                    shk_quote(shk_text_get(&csv->pending)).text);
  }
  return SHK_OK;
}

void shk_csv_free(shk_csv_t *csv) {
  shk_text_free(&csv->pending);
}
