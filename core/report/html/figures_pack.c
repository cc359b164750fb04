#include "core/report/html/figures.h"

shk_value_t shk_figures_pack(shk_pool_t *pool, const char *key, const uint16_t *numbers,
                             size_t count) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  char *text = shk_pool_alloc(pool, (count * 3) + 1, 1);
  if (text == NULL || numbers == NULL) {
    return (shk_value_t){0};
  }
  size_t length = 0;
  uint32_t bits = 0;
  uint32_t held = 0;
  for (size_t i = 0; i < count; i++) {
    bits = (bits << 16U) | ((numbers[i] & 0xFFU) << 8U) | ((uint32_t)numbers[i] >> 8U);
    for (held += 16; held >= 6; held -= 6) {
      text[length++] = digits[(bits >> (held - 6)) & 63U];
    }
  }
  if (held > 0) {
    text[length++] = digits[(bits << (6 - held)) & 63U];
  }
  return shk_value_text(key, text);
}
