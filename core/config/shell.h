/* Shell quoting. */
#ifndef CORE_CONFIG_SHELL_H
#define CORE_CONFIG_SHELL_H

#include "core/base/text.h"

SHK_BEGIN_DECLS

/* Appends the word, in quotes if sh or csh needs them. */
void shk_shell_quote(const char *word, shk_text_t *out);

SHK_END_DECLS

#endif
