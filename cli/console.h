/* Results go to standard output, once; progress and errors go to standard error. All of it
 * passes through here, where any character that could drive a terminal becomes a '?'. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include "core/base/text.h"

SHK_BEGIN_DECLS

/* Prints the text and frees it. Returns false, having said why, if it could not all be written. */
bool shk_console_print(shk_text_t *text);

/* The same for a text that may hold `drawing`, which is our own and keeps its colours. */
bool shk_console_print_with(shk_text_t *text, const char *drawing);

/* Passes on to standard error what another program wrote. */
void shk_console_echo(const void *bytes, size_t count);

void shk_console_error(const char *format, ...) SHK_PRINTF(1, 2);

/* Tells of a new stage of the run. A terminal shows it in place of the last; a log gets a line. */
void shk_console_stage(const char *format, ...) SHK_PRINTF(1, 2);

/* The same for how far a stage has got, of which a log gets a line only every few seconds. */
void shk_console_progress(const char *format, ...) SHK_PRINTF(1, 2);

SHK_END_DECLS

#endif
