/* The values that only the device checks take. */
#include <string.h>

#include "cli/settings/setters.h"
#include "core/config/comma_list.h"
#include "core/config/suggest.h"
#include "core/config/units.h"

enum { EDGES = 3 };

static shk_status_t copy_value(const shk_option_value_t *value, shk_phrase_t *copy,
                               shk_error_t *error) {
  return shk_copy_text(copy->text, sizeof copy->text, value->text)
             ? SHK_OK
             : SHK_FAIL(error, SHK_ERR_INVALID, "%s is too long", shk_quote(value->text).text);
}

shk_status_t shk_set_shape(const shk_option_value_t *value, void *field, shk_error_t *error) {
  shk_phrase_t copy;
  SHK_TRY(copy_value(value, &copy, error));
  uint64_t edges[EDGES] = {0};
  size_t count = 0;
  char *rest = copy.text;
  while (rest != NULL && count < EDGES) {
    SHK_TRY(shk_parse_count(strsep(&rest, "xX"), 1, SHK_MAX_MATRIX_EDGE, &edges[count++], error));
  }
  if (rest != NULL || count == 2) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s is not MxNxK, as in 8000x5000x8000",
                    shk_quote(value->text).text);
  }
  *(shk_shape_t *)field =
      (shk_shape_t){(uint32_t)edges[0], (uint32_t)edges[1 % count], (uint32_t)edges[2 % count]};
  return SHK_OK;
}

static shk_status_t add_precision(void *field, char *item, shk_error_t *error) {
  const char *names[SHK_PRECISION_COUNT + 1] = {NULL};
  for (int i = 0; i < SHK_PRECISION_COUNT; i++) {
    names[i] = shk_precision_name((shk_precision_t)i);
  }
  uint32_t precision = 0;
  SHK_TRY(shk_parse_choice(item, names, &precision, error));
  *(uint32_t *)field |= 1U << precision;
  return SHK_OK;
}

shk_status_t shk_set_precisions(const shk_option_value_t *value, void *field, shk_error_t *error) {
  return shk_items_visit(value->text, add_precision, field, error);
}

shk_status_t shk_set_bytes(const shk_option_value_t *value, void *field, shk_error_t *error) {
  return shk_parse_size(value->text, value->option->least, value->option->most, field, error);
}

/* The smallest size is above 100, so that a percentage without its % sign is refused. */
shk_status_t shk_set_memory_share(const shk_option_value_t *value, void *field,
                                  shk_error_t *error) {
  shk_device_request_t *request = field;
  shk_phrase_t copy;
  SHK_TRY(copy_value(value, &copy, error));
  char *sign = strchr(copy.text, '%');
  if (sign == NULL || sign[1] != '\0') {
    return shk_parse_size(value->text, UINT64_C(64) << 10U, INT64_MAX, &request->memory_bytes,
                          error);
  }
  *sign = '\0';
  uint64_t percent = 0;
  SHK_TRY(shk_parse_count(copy.text, 1, SHK_MAX_MEMORY_PERCENT, &percent, error));
  request->memory_percent = (uint32_t)percent;
  return SHK_OK;
}

shk_status_t shk_settings_device_checks(const shk_settings_t *settings, uint32_t *checks,
                                        shk_error_t *error) {
  const char *names[SHK_DEVICE_CHECK_COUNT + 1] = {NULL};
  for (int i = 0; i < SHK_DEVICE_CHECK_COUNT; i++) {
    names[i] = shk_device_check_name((shk_device_check_t)i);
  }
  *checks = 0;
  for (size_t i = 0; i < settings->operand_count; i++) {
    uint32_t check = 0;
    SHK_TRY(shk_parse_choice(settings->operands[i], names, &check, error));
    *checks |= 1U << check;
  }
  return SHK_OK;
}
