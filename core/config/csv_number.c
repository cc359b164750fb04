/* Numbers in cells, with either decimal mark. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/config/csv.h"
#include "core/config/quote.h"

#define DIGITS "0123456789"
#define NO_BREAK_SPACE "\xC2\xA0"
#define LARGEST 1e18

enum { MOST_EXACT_DIGITS = 15, LONGEST_NUMBER = 64 };

/* Digits with at most one point, which is nearly every cell, at a fifth of the cost of strtod. */
static bool parse_plain(const char *text, double *value) {
  uint64_t digits = 0;
  uint64_t scale = 0;
  size_t count = 0;
  for (; *text != '\0' && count < MOST_EXACT_DIGITS; text++) {
    if (*text >= '0' && *text <= '9') {
      digits = (digits * 10) + (uint64_t)(*text - '0');
      scale *= 10;
      count++;
    } else if (*text == '.' && scale == 0) {
      scale = 1;
    } else {
      return false;
    }
  }
  *value = (double)digits / (double)(scale == 0 ? 1 : scale);
  return count > 0 && *text == '\0';
}

static bool is_missing_value(const char *text) {
  static const char *const words[] = {"",     "-",   "--",   "na",   "n/a",
                                      "#n/a", "nan", "-nan", "null", "none"};
  for (size_t i = 0; i < SHK_COUNT_OF(words); i++) {
    if (strcasecmp(text, words[i]) == 0) {
      return true;
    }
  }
  return false;
}

/* The last mark is the decimal one, unless there are several of it. */
static const char *find_decimal_mark(const char *text) {
  const char *point = strrchr(text, '.');
  const char *comma = strrchr(text, ',');
  const char *last = point == NULL || (comma != NULL && comma > point) ? comma : point;
  return last != NULL && strchr(text, *last) == last ? last : NULL;
}

/* Drops the marks between thousands, and makes the decimal mark a point. */
static bool normalise_number(const char *text, char *plain) {
  const char *mark = find_decimal_mark(text);
  for (const char *at = text; *at != '\0'; at++) {
    if (strncmp(at, NO_BREAK_SPACE, 2) == 0 && strspn(at + 2, DIGITS) == 3) {
      at++;
    } else if (at == mark) {
      *plain++ = '.';
    } else if (strchr(DIGITS "eE+-", *at) != NULL) {
      *plain++ = *at;
    } else if (strchr(",.' ", *at) == NULL || at == text || strspn(at + 1, DIGITS) != 3 ||
               (mark != NULL && at > mark)) {
      return false;
    }
  }
  *plain = '\0';
  return true;
}

static bool may_be_thousands(const char *text, char mark) {
  const size_t lead = strspn(text, DIGITS);
  return lead >= 1 && lead <= 3 && text[0] != '0' && text[lead] == mark &&
         strspn(text + lead + 1, DIGITS) == 3 && text[lead + 4] == '\0';
}

shk_status_t shk_csv_parse_number(const char *text, char separator, double *value,
                                  shk_error_t *error) {
  if (parse_plain(text, value)) {
    return SHK_OK;
  }
  if (is_missing_value(text)) {
    *value = -1;
    return SHK_OK;
  }
  if (separator != ';' && may_be_thousands(text, ',')) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "in %s the comma may mark decimals or thousands; write a point, or no mark",
                    shk_quote(text).text);
  }
  char plain[LONGEST_NUMBER] = "";
  char *end = plain;
  if (strlen(text) < sizeof plain && normalise_number(text, plain)) {
    *value = strtod(plain, &end);
  }
  if (end == plain || *end != '\0' || plain[0] == '-' || *value > LARGEST) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s is not a number from 0 to 1e18",
                    shk_quote(text).text);
  }
  return SHK_OK;
}

/* A comma between the cells rules out decimal commas, and saves the time to look for them. */
static shk_status_t check_marks(shk_csv_t *csv, const char *text, shk_error_t *error) {
  const char *mark = csv->separator == ',' ? NULL : find_decimal_mark(text);
  csv->has_decimal_comma = csv->has_decimal_comma || (mark != NULL && *mark == ',');
  if (mark != NULL && may_be_thousands(text, '.')) {
    (void)shk_copy_text(csv->pointed, sizeof csv->pointed, text);
  }
  if (csv->has_decimal_comma && csv->pointed[0] != '\0') {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "the file has decimal commas, so in %s the point may mark decimals or "
                    "thousands; write no mark for thousands",
                    shk_quote(csv->pointed).text);
  }
  return SHK_OK;
}

shk_status_t shk_csv_read_number(shk_csv_t *csv, int column, double *value, shk_error_t *error) {
  const char *text = csv->cells[column];
  *value = -1;
  if (text[0] != '\0' && (shk_csv_parse_number(text, csv->separator, value, error) != SHK_OK ||
                          check_marks(csv, text, error) != SHK_OK)) {
    shk_error_prefix(error, "column %s", shk_quote(csv->headings[column]).text);
    return SHK_ERR_INVALID;
  }
  return SHK_OK;
}
