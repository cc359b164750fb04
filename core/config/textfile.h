/* Text files as editors and other systems save them, for every format that we read.
 *
 * UTF-16 that starts with a byte order mark becomes UTF-8; byte order marks are dropped;
 * CRLF and CR become LF. Other bytes pass as they are, but for NUL, which is refused. */
#ifndef CORE_CONFIG_TEXTFILE_H
#define CORE_CONFIG_TEXTFILE_H

#include "core/base/status.h"
#include "core/base/text.h"

SHK_BEGIN_DECLS

/* Ends the error for a NUL byte, whose usual cause is UTF-16 without a byte order mark. */
#define SHK_HOW_TO_SAVE_TEXT "save it as UTF-8 text, or as UTF-16 with a byte order mark"

typedef struct {
  const char *name; /* the caller's, for messages */
  shk_text_t text;  /* the whole file, until lines are taken from it */
  size_t next;
  size_t line; /* the number of the line last taken, from 1 */
} shk_textfile_t;

/* For all that read: the error names the file, a failure leaves nothing to free, and any status but
 * SHK_ERR_NO_MEMORY is SHK_ERR_INVALID. */

/* Reads a file of up to `most_bytes`, or a pipe that ends within 10 seconds. Refuses folders and
 * devices. "-" is a name like any other. */
shk_status_t shk_textfile_read(const char *path, size_t most_bytes, shk_textfile_t *file,
                               shk_error_t *error);

/* Reads to the end of an open descriptor, such as standard input, and leaves it open. */
shk_status_t shk_textfile_read_stream(const char *name, int descriptor, size_t most_bytes,
                                      int64_t deadline_ns, shk_textfile_t *file,
                                      shk_error_t *error);

/* Appends the next bytes of an open descriptor to `out`, or sets `ended`. A named pipe that was
 * opened without blocking is given 3 seconds to get a writer. */
shk_status_t shk_textfile_read_more(const char *name, int descriptor, int64_t deadline_ns,
                                    shk_text_t *out, bool *ended, shk_error_t *error);

shk_status_t shk_textfile_from_bytes(const char *name, const void *bytes, size_t size,
                                     shk_textfile_t *file, shk_error_t *error);

void shk_textfile_free(shk_textfile_t *file);

/* The next line without its end, or NULL after the last. The caller may change its characters, and
 * it lasts until the file is freed. */
char *shk_textfile_next_line(shk_textfile_t *file);

/* Puts "NAME:LINE: " before the error, for the line last taken. */
void shk_textfile_locate(const shk_textfile_t *file, shk_error_t *error);

SHK_END_DECLS

#endif
