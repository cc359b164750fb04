/* Formatting into fixed buffers, and into text that grows. */
#ifndef CORE_BASE_TEXT_H
#define CORE_BASE_TEXT_H

#include <stdarg.h>

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* These truncate at a whole UTF-8 character, and always write a terminator. */
void shk_format(char *buffer, size_t size, const char *format, ...) SHK_PRINTF(3, 4);
void shk_vformat(char *buffer, size_t size, const char *format, va_list arguments) SHK_PRINTF(3, 0);
void shk_format_append(char *buffer, size_t size, const char *format, ...) SHK_PRINTF(3, 4);

/* Copies as shk_format() does, and tells whether all of it fitted. */
bool shk_copy_text(char *buffer, size_t size, const char *text);

/* Start from {0}. A failed allocation sets `failed` and later calls do nothing, so one check at
 * the end is enough. */
typedef struct {
  char *data;
  size_t length;
  size_t capacity;
  bool failed;
} shk_text_t;

void shk_text_add(shk_text_t *text, const char *format, ...) SHK_PRINTF(2, 3);
void shk_text_vadd(shk_text_t *text, const char *format, va_list arguments) SHK_PRINTF(2, 0);
void shk_text_add_bytes(shk_text_t *text, const void *bytes, size_t count);

/* Never NULL. Valid until the text next changes. */
const char *shk_text_get(const shk_text_t *text);

/* Empties the text and keeps its memory. */
void shk_text_clear(shk_text_t *text);

/* Keeps only the first `length` bytes. */
void shk_text_cut(shk_text_t *text, size_t length);
void shk_text_free(shk_text_t *text);

/* The bytes in the UTF-8 character that starts here, or 0 if none does. */
size_t shk_utf8_length(const char *text);

/* "" for a count of one, else "s". */
const char *shk_plural(uint64_t count);

SHK_END_DECLS

#endif
