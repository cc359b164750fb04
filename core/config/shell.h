/* Shell quoting. */
#ifndef CORE_CONFIG_SHELL_H
#define CORE_CONFIG_SHELL_H

#include "core/base/text.h"

SHK_BEGIN_DECLS

/* Appends the word, in quotes if sh or csh needs them. */
void shk_shell_quote(const char *word, shk_text_t *out);

/* Splits a command into its words in place, each with a terminator, and returns their number.
 * Returns 0 if a shell might do more with it than run those words: only plain words and the quoting
 * above are understood. */
size_t shk_shell_split(char *command);

SHK_END_DECLS

#endif
