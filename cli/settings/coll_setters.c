#include "cli/settings/coll_setters.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "cli/settings/setters.h"
#include "core/config/ranklist.h"
#include "core/config/suggest.h"
#include "core/config/units.h"
#include "transport/collectives/collective.h"

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"

static bool has_prefix(const char *text, const char *prefix) {
  return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* For a radix of 2 or 16. False for junk, and past `most`. */
static bool read_digits(const char *text, unsigned radix, uint64_t most, uint64_t *number) {
  static const char digits[] = DIGITS "abcdef";
  const size_t length = strcspn(text, BLANKS);
  *number = 0;
  for (size_t i = 0; i < length; i++) {
    const char *digit = memchr(digits, tolower((unsigned char)text[i]), radix);
    if (digit == NULL || *number > most) {
      return false;
    }
    *number = (*number * radix) + (uint64_t)(digit - digits);
  }
  return length > 0 && *number <= most && text[length + strspn(text + length, BLANKS)] == '\0';
}

static shk_status_t refuse_octal(const char *text, shk_error_t *error) {
  text += strspn(text, BLANKS);
  if (text[0] == '0' && strspn(text, DIGITS) > strspn(text, "0")) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s may mean octal or decimal: drop the leading zero",
                    shk_quote(text).text);
  }
  return SHK_OK;
}

typedef shk_status_t decimal_fn(const char *text, uint64_t least, uint64_t most, uint64_t *number,
                                shk_error_t *error);

/* Anything that is not valid hexadecimal goes to `decimal`, which also writes the error. */
static shk_status_t parse_number(const char *text, uint64_t least, uint64_t most,
                                 decimal_fn *decimal, uint64_t *number, shk_error_t *error) {
  const char *start = text + strspn(text, BLANKS);
  if (has_prefix(start, "0x") && read_digits(start + 2, 16, most, number) && *number >= least) {
    return SHK_OK;
  }
  SHK_TRY(decimal(text, least, most, number, error));
  return refuse_octal(text, error);
}

shk_status_t shk_set_number(const shk_option_value_t *value, void *field, shk_error_t *error) {
  uint64_t number = 0;
  SHK_TRY(parse_number(value->text, value->option->least, value->option->most, shk_parse_count,
                       &number, error));
  *(uint32_t *)field = (uint32_t)number;
  return SHK_OK;
}

shk_status_t shk_set_number_or_switch(const shk_option_value_t *value, void *field,
                                      shk_error_t *error) {
  bool on = false;
  if (shk_parse_bool(value->text, &on, NULL) != SHK_OK) {
    return shk_set_number(value, field, error);
  }
  *(uint32_t *)field = on ? 1 : 0;
  return SHK_OK;
}

shk_status_t shk_set_root(const shk_option_value_t *value, void *field, shk_error_t *error) {
  if (strcasecmp(value->text, "all") != 0 && strcmp(value->text, "-1") != 0) {
    return shk_set_number(value, field, error);
  }
  *(uint32_t *)field = SHK_ALL_ROOTS;
  return SHK_OK;
}

shk_status_t shk_set_fixed(const shk_option_value_t *value, void *field, shk_error_t *error) {
  if (strcmp(value->text, value->option->fallback) != 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s cannot be honoured; only %s can",
                    shk_quote(value->text).text, value->option->fallback);
  }
  *(uint32_t *)field = 0;
  return SHK_OK;
}

shk_status_t shk_set_coll_size(const shk_option_value_t *value, void *field, shk_error_t *error) {
  return parse_number(value->text, value->option->least, SHK_MAX_COLL_BYTES, shk_parse_size, field,
                      error);
}

shk_status_t shk_set_test(const shk_option_value_t *value, void *field, shk_error_t *error) {
  shk_collective_t collective = SHK_BARRIER;
  if (shk_collective_find(value->text, &collective) && collective != SHK_BARRIER) {
    *(const char **)field = value->text;
    return SHK_OK;
  }
  const char *names[SHK_COLLECTIVE_COUNT + 1] = {NULL};
  for (int i = 0; i < SHK_COLLECTIVE_COUNT; i++) {
    names[i] =
        i == SHK_BARRIER ? SHK_SCALE_VALIDATION : shk_collective_info((shk_collective_t)i)->name;
  }
  uint32_t index = 0;
  SHK_TRY(shk_parse_choice(value->text, names, &index, error));
  *(const char **)field = names[index];
  return SHK_OK;
}

/* `names` has `count` of them, then "all", then NULL. */
static shk_status_t set_bits(const char *text, const char *const *names, uint32_t count,
                             void *field, shk_error_t *error) {
  uint32_t index = 0;
  SHK_TRY(shk_parse_choice(text, names, &index, error));
  *(uint32_t *)field = index == count ? (1U << count) - 1 : 1U << index;
  return SHK_OK;
}

shk_status_t shk_set_types(const shk_option_value_t *value, void *field, shk_error_t *error) {
  const char *names[SHK_TYPE_COUNT + 2] = {[SHK_TYPE_COUNT] = "all"};
  for (int type = 0; type < SHK_TYPE_COUNT; type++) {
    names[type] = shk_type_info((shk_type_t)type)->name;
  }
  return set_bits(value->text, names, SHK_TYPE_COUNT, field, error);
}

shk_status_t shk_set_ops(const shk_option_value_t *value, void *field, shk_error_t *error) {
  const char *names[SHK_OP_COUNT + 2] = {[SHK_OP_COUNT] = "all"};
  for (int op = 0; op < SHK_OP_COUNT; op++) {
    names[op] = shk_op_name((shk_op_t)op);
  }
  return set_bits(value->text, names, SHK_OP_COUNT, field, error);
}

static bool read_operand(const char *text, uint64_t *number) {
  text += strspn(text, BLANKS);
  return has_prefix(text, "0b")
             ? read_digits(text + 2, 2, UINT32_MAX, number)
             : parse_number(text, 0, UINT32_MAX, shk_parse_count, number, NULL) == SHK_OK;
}

shk_status_t shk_set_split(const shk_option_value_t *value, void *field, shk_error_t *error) {
  static const struct {
    const char *spelling;
    shk_split_kind_t kind;
  } operators[] = {{"AND", SHK_SPLIT_AND}, {"&", SHK_SPLIT_AND},   {"OR", SHK_SPLIT_OR},
                   {"|", SHK_SPLIT_OR},    {"MOD", SHK_SPLIT_MOD}, {"%", SHK_SPLIT_MOD},
                   {"DIV", SHK_SPLIT_DIV}, {"/", SHK_SPLIT_DIV}};
  const char *text = value->text + strspn(value->text, BLANKS);
  for (size_t i = 0; i < SHK_COUNT_OF(operators); i++) {
    const shk_split_kind_t kind = operators[i].kind;
    uint64_t number = 0;
    if (!has_prefix(text, operators[i].spelling) ||
        !read_operand(text + strlen(operators[i].spelling), &number)) {
      continue;
    }
    if (number == 0 && (kind == SHK_SPLIT_MOD || kind == SHK_SPLIT_DIV)) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s divides by zero", shk_quote(text).text);
    }
    *(shk_split_t *)field = (shk_split_t){.kind = kind, .operand = (uint32_t)number};
    return SHK_OK;
  }
  return SHK_FAIL(error, SHK_ERR_INVALID,
                  "%s is not AND, OR, MOD or DIV and a number, as in 'MOD 8' or 'AND 0x7'",
                  shk_quote(value->text).text);
}

shk_status_t shk_set_split_mask(const shk_option_value_t *value, void *field, shk_error_t *error) {
  const char *text = value->text + strspn(value->text, BLANKS);
  uint64_t mask = 0;
  if (!read_digits(text + (has_prefix(text, "0x") ? 2 : 0), 16, UINT32_MAX, &mask)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s is not a hexadecimal mask, such as 0x7",
                    shk_quote(value->text).text);
  }
  *(shk_split_t *)field = (shk_split_t){.kind = SHK_SPLIT_AND, .operand = (uint32_t)mask};
  return SHK_OK;
}

shk_status_t shk_set_ranks(const shk_option_value_t *value, void *field, shk_error_t *error) {
  shk_ranklist_t list = {0};
  SHK_TRY(shk_ranklist_parse(value->text, SHK_MAX_RANKS, &list, error));
  shk_ranklist_free(&list);
  *(const char **)field = value->text;
  return SHK_OK;
}

/* Without a unit, or with only a prefix as in "12.5G", the text counts bytes a second. */
static shk_status_t parse_rate(const char *text, const char *bare_prefix, double *rate,
                               shk_error_t *error) {
  const size_t digits = strspn(text, DIGITS ".");
  const char *rest = text + digits;
  if (digits > 0 && text[strspn(text, "0.")] == '\0' && strchr(text, '0') != NULL) {
    *rate = 0;
    return SHK_OK;
  }
  const bool only_prefix = strlen(rest) == 1 && strchr("kKmMgGtT", rest[0]) != NULL;
  if (digits == 0 || (rest[0] != '\0' && !only_prefix)) {
    return shk_parse_rate(text, rate, error);
  }
  const char prefix[] = {(char)toupper((unsigned char)rest[0]), '\0'};
  char whole[sizeof(shk_phrase_t)];
  shk_format(whole, sizeof whole, "%.*s%sB/s", (int)digits, text,
             only_prefix ? prefix : bare_prefix);
  return shk_parse_rate(whole, rate, error);
}

shk_status_t shk_set_byte_rate(const shk_option_value_t *value, void *field, shk_error_t *error) {
  return parse_rate(value->text, "", field, error);
}

shk_status_t shk_set_gigabyte_rate(const shk_option_value_t *value, void *field,
                                   shk_error_t *error) {
  return parse_rate(value->text, "G", field, error);
}

shk_status_t shk_set_json_path(const shk_option_value_t *value, void *field, shk_error_t *error) {
  const char *dot = strrchr(value->text, '.');
  if (dot == NULL || strcmp(dot, ".json") != 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s does not end in .json",
                    shk_quote(value->text).text);
  }
  return shk_set_path(value, field, error);
}
