#include "core/config/printable.h"

#include <string.h>

#include "core/base/text.h"

/* The joiners U+200C and U+200D are let through, since several scripts need them. */
static const struct {
  uint32_t first;
  uint32_t last;
} unprintable[] = {
    {0x007F, 0x009F},   /* DEL and C1 */
    {0x061C, 0x061C},   /* the Arabic letter mark */
    {0x200B, 0x200B},   /* the zero-width space */
    {0x200E, 0x200F},   /* direction marks */
    {0x2028, 0x202E},   /* line separators, embeddings and overrides */
    {0x2060, 0x206F},   /* invisible operators, and isolates */
    {0xFEFF, 0xFEFF},   /* the byte order mark */
    {0xFFF9, 0xFFFB},   /* annotations */
    {0xE0000, 0xE007F}, /* tags */
};

size_t shk_printable_length(const char *text) {
  uint32_t code = (unsigned char)text[0];
  if (code <= '~') {
    return code >= ' ' ? 1 : 0;
  }
  const size_t length = shk_utf8_length(text);
  code &= length > 1 ? 0x7FU >> length : 0x7FU;
  for (size_t i = 1; i < length; i++) {
    code = code << 6U | ((unsigned char)text[i] & 0x3FU);
  }
  for (size_t i = 0; i < SHK_COUNT_OF(unprintable); i++) {
    if (code >= unprintable[i].first && code <= unprintable[i].last) {
      return 0;
    }
  }
  return length;
}

bool shk_is_printable(const char *text) {
  for (size_t length = shk_printable_length(text); length > 0;
       length = shk_printable_length(text)) {
    text += length;
  }
  return *text == '\0';
}

size_t shk_replace_unprintable(char *text, size_t length, const char *kept, char stand_in) {
  size_t used = 0;
  for (size_t at = 0; at < length;) {
    const size_t size = SHK_MAX(shk_utf8_length(text + at), (size_t)1);
    const bool is_kept =
        shk_printable_length(text + at) > 0 || (text[at] != '\0' && strchr(kept, text[at]) != NULL);
    if (is_kept && size <= length - at) {
      memmove(text + used, text + at, size);
      used += size;
    } else {
      text[used++] = stand_in;
    }
    at += size;
  }
  return used;
}
