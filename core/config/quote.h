/* Makes a user's text safe to show in a message. */
#ifndef CORE_CONFIG_QUOTE_H
#define CORE_CONFIG_QUOTE_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* Returned by value, so that `.text` can be an argument. It lasts to the end of the statement. */
typedef struct {
  char text[80];
} shk_phrase_t;

/* In single quotes, and cut with "..." when long. Any byte that is not printable ASCII is shown as
 * \xNN, which exposes a pasted no-break space or dash and keeps escapes from the terminal. */
shk_phrase_t shk_quote(const char *text);
shk_phrase_t shk_quote_span(const char *text, size_t length);

/* Copies a file's text with blanks for its control characters, which could drive a terminal. */
void shk_copy_printable(char *buffer, size_t size, const char *text);

SHK_END_DECLS

#endif
