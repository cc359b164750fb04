#include "core/config/quote.h"

#include <string.h>

#include "core/base/text.h"
#include "core/config/printable.h"

shk_phrase_t shk_quote_span(const char *text, size_t length) {
  shk_phrase_t quoted = {"'"};
  size_t used = 1;
  size_t next = 0;
  for (; next < length && used + sizeof "\\xNN...'" <= sizeof quoted.text; next++) {
    const unsigned char byte = (unsigned char)text[next];
    if (byte >= ' ' && byte <= '~') {
      quoted.text[used] = text[next];
      used++;
    } else {
      shk_format(quoted.text + used, sizeof quoted.text - used, "\\x%02X", byte);
      used += strlen("\\xNN");
    }
  }
  shk_format(quoted.text + used, sizeof quoted.text - used, "%s'", next < length ? "..." : "");
  return quoted;
}

shk_phrase_t shk_quote(const char *text) {
  return shk_quote_span(text, strnlen(text, sizeof(shk_phrase_t)));
}

void shk_copy_printable(char *buffer, size_t size, const char *text) {
  (void)shk_copy_text(buffer, size, text);
  buffer[shk_replace_unprintable(buffer, strlen(buffer), "", ' ')] = '\0';
}
