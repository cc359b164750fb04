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

size_t shk_utf8_length(const char *text) {
  const unsigned char *at = (const unsigned char *)text;
  if (at[0] < 0xC2U || at[0] > 0xF4U) {
    return at[0] < ASCII_COUNT ? 1 : 0;
  }
  const size_t length = 2 + (size_t)(at[0] >= 0xE0U) + (size_t)(at[0] >= 0xF0U);
  for (size_t i = 1; i < length; i++) {
    if ((at[i] & 0xC0U) != 0x80U) {
      return 0;
    }
  }
  const bool overlong = (at[0] == 0xE0U && at[1] < 0xA0U) || (at[0] == 0xF0U && at[1] < 0x90U);
  const bool unassignable = (at[0] == 0xEDU && at[1] > 0x9FU) || (at[0] == 0xF4U && at[1] > 0x8FU);
  return overlong || unassignable ? 0 : length;
}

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
