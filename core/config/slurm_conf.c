#include "core/config/slurm_conf.h"

#include <limits.h>
#include <string.h>
#include <strings.h>

#include "core/config/quote.h"

#define BLANKS " \t\f\v"
#define INCLUDE "include"
#define NO_BREAK_SPACE "\xC2\xA0"

enum { MOST_DEPTH = 8, MOST_INCLUDES = 1024, MOST_INCLUDED_BYTES = 16 << 20 };

typedef struct {
  shk_topology_open_fn *open_file;
  shk_textfile_t *outermost;
  shk_textfile_t included[MOST_DEPTH];
  char paths[MOST_DEPTH][PATH_MAX];
  size_t depth;
  size_t include_count;
  shk_text_t line;
} walk_t;

static shk_textfile_t *innermost(walk_t *walk) {
  return walk->depth == 0 ? walk->outermost : &walk->included[walk->depth - 1];
}

/* Adds the line without its comment and its escapes. True if it goes on in the next. */
static bool add_line(shk_text_t *whole, char *line) {
  char *to = line;
  const char *from = line + (whole->length == 0 ? strspn(line, BLANKS) : 0);
  bool continued = false;
  for (; *from != '\0' && *from != '#' && !continued; from++) {
    if (*from == '\\') {
      const char after = from[1 + strspn(from + 1, BLANKS)];
      continued = after == '\0' || (after == '#' && from[1] != '#');
      from += continued ? 0 : 1;
    }
    if (strncmp(from, NO_BREAK_SPACE, 2) == 0) { /* pasted from a web page */
      *to++ = ' ';
      from++;
    } else if (!continued) {
      *to++ = *from;
    }
  }
  shk_text_add_bytes(whole, line, (size_t)(to - line));
  return continued;
}

/* False at the end of the file. */
static bool take_line(shk_textfile_t *file, shk_text_t *whole, size_t *number) {
  shk_text_clear(whole);
  *number = file->line + 1;
  char *line = shk_textfile_next_line(file);
  while (line != NULL && add_line(whole, line)) {
    line = shk_textfile_next_line(file);
  }
  return file->line >= *number;
}

bool shk_slurm_conf_is_include(const char *line) {
  return strncasecmp(line, INCLUDE, strlen(INCLUDE)) == 0 &&
         strspn(line + strlen(INCLUDE), BLANKS) > 0;
}

/* A relative path starts from the folder of the file that has it. */
static shk_status_t include(walk_t *walk, const char *path, shk_error_t *error) {
  if (walk->depth == MOST_DEPTH || ++walk->include_count > MOST_INCLUDES) {
    return SHK_FAIL(error, SHK_ERR_INVALID,
                    "includes are more than %d deep or %d in all; does a file include itself?",
                    MOST_DEPTH, MOST_INCLUDES);
  }
  path += strspn(path, BLANKS "\"");
  char folder[PATH_MAX];
  (void)shk_copy_text(folder, sizeof folder, innermost(walk)->name);
  const char *slash = path[0] == '/' ? NULL : strrchr(folder, '/');
  char *whole = walk->paths[walk->depth];
  shk_format(whole, PATH_MAX, "%.*s%.*s", slash == NULL ? 0 : (int)(slash + 1 - folder), folder,
             (int)strcspn(path, BLANKS "\""), path);
  SHK_TRY(walk->open_file(whole, MOST_INCLUDED_BYTES, &walk->included[walk->depth], error));
  walk->depth++;
  return SHK_OK;
}

static shk_status_t walk_lines(walk_t *walk, shk_slurm_visit_fn *visit, void *context,
                               shk_error_t *error) {
  for (;;) {
    shk_textfile_t *file = innermost(walk);
    size_t number = 0;
    if (!take_line(file, &walk->line, &number)) {
      if (walk->depth == 0) {
        return SHK_OK;
      }
      shk_textfile_free(&walk->included[--walk->depth]);
      continue;
    }
    char *line = walk->line.data;
    shk_status_t status = walk->line.failed ? SHK_FAIL_NO_MEMORY(error) : SHK_OK;
    if (status == SHK_OK && walk->line.length > 0 && line[strspn(line, BLANKS)] != '\0') {
      status = shk_slurm_conf_is_include(line) ? include(walk, line + strlen(INCLUDE), error)
                                               : visit(context, line, file->name, number, error);
    }
    if (status != SHK_OK) {
      shk_error_prefix(error, "%s:%zu", file->name, number);
      return status;
    }
  }
}

shk_status_t shk_slurm_conf_visit(shk_textfile_t *file, shk_topology_open_fn *open_file,
                                  shk_slurm_visit_fn *visit, void *context, shk_error_t *error) {
  walk_t walk = {.open_file = open_file, .outermost = file};
  const shk_status_t status = walk_lines(&walk, visit, context, error);
  while (walk.depth > 0) {
    shk_textfile_free(&walk.included[--walk.depth]);
  }
  shk_text_free(&walk.line);
  return status;
}

/* Blanks in brackets or after a comma, as a continued line leaves, do not end a list. */
static char *find_end_of_value(char *value) {
  bool bracketed = false;
  bool after_comma = false;
  for (; *value != '\0'; value++) {
    if (strchr(BLANKS, *value) == NULL) {
      bracketed = *value == '[' || (bracketed && *value != ']');
      after_comma = *value == ',';
      continue;
    }
    const char *word = value + strspn(value, BLANKS);
    if (!bracketed && (!after_comma || word[strcspn(word, BLANKS ",=")] == '=')) {
      break;
    }
    value += word - value - 1;
  }
  return value;
}

shk_status_t shk_slurm_conf_take_pair(char **cursor, const char **key, char **value,
                                      shk_error_t *error) {
  char *word = *cursor + strspn(*cursor, BLANKS);
  *key = NULL;
  if (*word == '\0') {
    return SHK_OK;
  }
  const size_t length = strcspn(word, BLANKS "=");
  char *equals = word + length + strspn(word + length, BLANKS);
  if (*equals != '=') {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s is not Key=value",
                    shk_quote_span(word, length).text);
  }
  *value = equals + 1 + strspn(equals + 1, BLANKS);
  const bool quoted = **value == '"';
  *value += quoted ? 1 : 0;
  char *end = quoted ? strchr(*value, '"') : find_end_of_value(*value);
  if (end == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "a quote is never closed");
  }
  *cursor = *end == '\0' ? end : end + 1;
  *end = '\0';
  word[length] = '\0';
  *key = word;
  return SHK_OK;
}
