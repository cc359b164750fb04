/* Reads the lines of a text file of any size, a block at a time, decoded as textfile.h
 * describes. */
#ifndef CORE_CONFIG_LINES_H
#define CORE_CONFIG_LINES_H

#include "core/config/textfile.h"

SHK_BEGIN_DECLS

/* The most that is held at once: one line, or a whole file that is UTF-16 or has no LF. */
enum { SHK_LINES_MOST_HELD = 256 << 20 };

/* Start from {.block = {.name = ...}, .descriptor = ...}. The descriptor stays the caller's, and
 * may be -1 if `unread` holds all the bytes. */
typedef struct {
  shk_textfile_t block; /* has the name, and the number of the line last taken */
  int descriptor;
  shk_text_t unread;
  bool ended;
  bool may_be_cut; /* set it to pass over a last line that has no end */
} shk_lines_t;

/* *line is NULL after the last. It may be changed, and lasts until the next call. A pipe may be
 * silent for up to an hour, since a run may be writing into it. */
shk_status_t shk_lines_next(shk_lines_t *lines, char **line, shk_error_t *error);
void shk_lines_free(shk_lines_t *lines);

SHK_END_DECLS

#endif
