#include "core/report/escape.h"

#include <string.h>

enum { ASCII_COUNT = 128 };

static const char *const spellings[][ASCII_COUNT] = {
    [SHK_IN_XML_TEXT] = {['&'] = "&amp;", ['<'] = "&lt;", ['>'] = "&gt;", ['\r'] = "&#13;"},
    [SHK_IN_XML_ATTRIBUTE] = {['&'] = "&amp;",
                              ['<'] = "&lt;",
                              ['>'] = "&gt;",
                              ['"'] = "&quot;",
                              ['\t'] = "&#9;",
                              ['\n'] = "&#10;",
                              ['\r'] = "&#13;"},
    [SHK_IN_PROMETHEUS_LABEL] = {['\\'] = "\\\\", ['"'] = "\\\"", ['\n'] = "\\n", ['\r'] = " "},
};

/* Most control characters, U+FFFE and U+FFFF. */
static bool is_forbidden_in_xml(const char *at) {
  return ((unsigned char)*at < ' ' && *at != '\t' && *at != '\n') ||
         strncmp(at, "\xEF\xBF\xBE", 3) == 0 || strncmp(at, "\xEF\xBF\xBF", 3) == 0;
}

void shk_escape(shk_escape_t place, const char *text, shk_text_t *out) {
  const char *at = text;
  while (*at != '\0') {
    const unsigned char byte = (unsigned char)*at;
    const char *spelling = byte < ASCII_COUNT ? spellings[place][byte] : NULL;
    const size_t length = spelling != NULL || is_forbidden_in_xml(at) ? 0 : shk_utf8_length(at);
    if (length > 0) {
      shk_text_add_bytes(out, at, length);
      at += length;
    } else {
      shk_text_add(out, "%s", spelling == NULL ? SHK_REPLACEMENT_CHARACTER : spelling);
      at++;
    }
  }
}
