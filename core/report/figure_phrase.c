#include "core/report/figure_phrase.h"

#include <string.h>

#include "core/base/text.h"
#include "core/config/units.h"

shk_phrase_t shk_figure_phrase(double value, const char *unit) {
  if (strcmp(unit, "GB/s") == 0) {
    return shk_rate_phrase(value * 1e9);
  }
  shk_phrase_t phrase = {{0}};
  char printable[sizeof phrase.text];
  shk_copy_printable(printable, sizeof printable, unit);
  shk_format(phrase.text, sizeof phrase.text, "%.4g%s%s", value, unit[0] == '\0' ? "" : " ",
             printable);
  return phrase;
}
