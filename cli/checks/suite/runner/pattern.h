/* Looks for a POSIX extended regular expression in each line of a stream, in fixed memory. */
#ifndef CLI_CHECKS_SUITE_RUNNER_PATTERN_H
#define CLI_CHECKS_SUITE_RUNNER_PATTERN_H

#include <regex.h>

#include "core/base/status.h"

SHK_BEGIN_DECLS

/* A longer line is searched in pieces that overlap by a quarter of this. */
enum { SHK_PATTERN_LINE_SIZE = 4096 };

/* Start from {0}, which looks for nothing. */
typedef struct {
  bool wanted;
  bool found;
  regex_t expression;
  char line[SHK_PATTERN_LINE_SIZE]; /* once it is found, the line that has it */
  size_t length;
} shk_search_t;

/* "" looks for nothing. Refuses what would take the C library unbounded time or memory. */
shk_status_t shk_search_open(shk_search_t *search, const char *pattern, shk_error_t *error);
void shk_search_feed(shk_search_t *search, const char *bytes, size_t count);

/* Searches a last line that has no end, and releases the expression. Harmless a second time. */
void shk_search_close(shk_search_t *search);

SHK_END_DECLS

#endif
