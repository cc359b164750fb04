#include "core/report/escape.h"

#define REPLACEMENT "\xEF\xBF\xBD"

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

/* The bytes in the character that starts here, or 0 if there is no allowed one. */
static size_t measure_character(const unsigned char *bytes) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  if (bytes[0] < ASCII_COUNT) {
    return bytes[0] >= ' ' || bytes[0] == '\t' || bytes[0] == '\n' ? 1 : 0;
  }
  if (bytes[0] < 0xC0U || bytes[0] > 0xF4U) {
    return 0;
  }
  const size_t length = 2U + (bytes[0] >= 0xE0U ? 1U : 0U) + (bytes[0] >= 0xF0U ? 1U : 0U);
  uint32_t code = bytes[0] & (0x7FU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((bytes[i] & 0xC0U) != 0x80U) {
      return 0;
    }
    code = (code << 6U) | (bytes[i] & 0x3FU);
  }
  const bool forbidden = (code >= 0xD800U && code <= 0xDFFFU) || code == 0xFFFEU || code == 0xFFFFU;
  return code < least[length] || code > 0x10FFFFU || forbidden ? 0 : length;
}

void shk_escape(shk_escape_t place, const char *text, shk_text_t *out) {
  const unsigned char *at = (const unsigned char *)text;
  while (*at != '\0') {
    const char *spelling = *at < ASCII_COUNT ? spellings[place][*at] : NULL;
    const size_t length = spelling == NULL ? measure_character(at) : 0;
    if (length > 0) {
      shk_text_add_bytes(out, at, length);
      at += length;
    } else {
      shk_text_add(out, "%s", spelling == NULL ? REPLACEMENT : spelling);
      at++;
    }
  }
}
