#include "cli/checks/suite/runner/pattern.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "core/config/quote.h"

enum { MOST_COPIES = 256, MOST_REPEATED_GROUPS = 8, OVERLAP = SHK_PATTERN_LINE_SIZE / 4 };

static unsigned long copies_made_by(const char *repetition) {
  if (*repetition != '{') {
    return *repetition == '+' ? 2 : 1;
  }
  char *end = NULL;
  const unsigned long least = strtoul(repetition + 1, &end, 10);
  const unsigned long most = *end == ',' ? strtoul(end + 1, NULL, 10) : 0;
  return SHK_MIN(SHK_MAX(least, most), (unsigned long)MOST_COPIES) + 1;
}

/* regcomp() copies a repeated group, so nested repetitions multiply its memory. */
static const char *find_problem(const char *pattern) {
  unsigned long nested = 1;
  unsigned long largest = 1;
  uint32_t groups = 0;
  char before = '\0';
  for (const char *at = pattern; *at != '\0'; at++) {
    if (*at == '\\' && at[1] != '\0') {
      at++;
      if (*at == 'd' || isdigit((unsigned char)*at) != 0) {
        return *at == 'd' ? "write [0-9] for \\d" : "back references are not supported";
      }
      before = '\0';
      continue;
    }
    if (strchr("*+?{", *at) != NULL && before != '\0' && strchr(")*+?}", before) != NULL) {
      nested *= copies_made_by(at);
      groups++;
    } else if (*at == '{' || *at == '+') {
      largest = SHK_MAX(largest, copies_made_by(at));
    }
    if (nested * largest > MOST_COPIES || groups > MOST_REPEATED_GROUPS) {
      return "it repeats too much";
    }
    before = *at;
  }
  return NULL;
}

shk_status_t shk_search_open(shk_search_t *search, const char *pattern, shk_error_t *error) {
  *search = (shk_search_t){0};
  if (pattern[0] == '\0') {
    return SHK_OK;
  }
  char regex_error[128] = "";
  const char *problem = find_problem(pattern);
  if (problem == NULL) {
    const int code = regcomp(&search->expression, pattern, REG_EXTENDED | REG_NOSUB);
    search->wanted = code == 0;
    (void)regerror(code, &search->expression, regex_error, sizeof regex_error);
    problem = regex_error;
  }
  return search->wanted ? SHK_OK
                        : SHK_FAIL(error, SHK_ERR_INVALID, "%s is no usable regular expression: %s",
                                   shk_quote(pattern).text, problem);
}

static void search_line(shk_search_t *search, size_t kept) {
  search->line[search->length] = '\0';
  search->found = regexec(&search->expression, search->line, 0, NULL, 0) == 0;
  if (!search->found) {
    memmove(search->line, search->line + search->length - kept, kept);
    search->length = kept;
  }
}

void shk_search_feed(shk_search_t *search, const char *bytes, size_t count) {
  for (size_t i = 0; i < count && search->wanted && !search->found; i++) {
    if (bytes[i] == '\n' || bytes[i] == '\r') {
      search_line(search, 0);
      continue;
    }
    search->line[search->length++] = (char)(bytes[i] == '\0' ? ' ' : bytes[i]);
    if (search->length == sizeof search->line - 1) {
      search_line(search, OVERLAP);
    }
  }
}

void shk_search_close(shk_search_t *search) {
  if (search->wanted && !search->found && search->length > 0) {
    search_line(search, 0);
  }
  if (search->wanted) {
    regfree(&search->expression);
  }
  search->wanted = false;
}
