/* Which characters a terminal may be given. The others could drive it, or hide or reorder text:
 * C0 and C1 controls, bidirectional and invisible marks, and bytes that are not UTF-8. */
#ifndef CORE_CONFIG_PRINTABLE_H
#define CORE_CONFIG_PRINTABLE_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* The bytes in the printable character that starts here, or 0 if none does. */
size_t shk_printable_length(const char *text);

bool shk_is_printable(const char *text);

/* Puts `stand_in` for each unprintable character among the first `length` bytes of a terminated
 * text, except for those in `kept`. Returns how many bytes that leaves, and adds no terminator. */
size_t shk_replace_unprintable(char *text, size_t length, const char *kept, char stand_in);

SHK_END_DECLS

#endif
