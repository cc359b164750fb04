/* From Slurm's notation to names. */
#include <inttypes.h>
#include <string.h>

#include "core/config/hostlist.h"
#include "core/config/quote.h"

#define SEPARATORS ", \t\r\n"

enum { MOST_DIGITS = 18, MOST_BRACKETS = 16 };

typedef struct {
  uint64_t low;
  uint64_t high;
  int width;
  const char *end; /* the ',' or ']' after it */
} range_t;

/* One bracket of a host expression, and the value that it has reached. */
typedef struct {
  const char *open;
  const char *close;
  range_t range;
  uint64_t value;
} bracket_t;

typedef struct {
  const char *start;
  const char *end;
  bracket_t brackets[MOST_BRACKETS];
  size_t bracket_count;
  uint64_t name_count; /* stops just past the limit */
} item_t;

/* Moves the cursor past the number and the blanks round it. Returns the count of digits, or 0. */
static int read_number(const char **cursor, uint64_t *value) {
  const char *digits = *cursor + strspn(*cursor, " ");
  const size_t count = strspn(digits, "0123456789");
  *value = 0;
  if (count > MOST_DIGITS) {
    return 0;
  }
  for (size_t i = 0; i < count; i++) {
    *value = (*value * 10) + (uint64_t)(digits[i] - '0');
  }
  *cursor = digits + count + strspn(digits + count, " ");
  return (int)count;
}

static bool read_range(const char *text, range_t *range) {
  range->end = text;
  range->width = read_number(&range->end, &range->low);
  range->high = range->low;
  if (*range->end == '-') {
    range->end++;
    if (read_number(&range->end, &range->high) == 0) {
      return false;
    }
  }
  return range->width > 0 && (*range->end == ',' || *range->end == ']');
}

static void start_range(bracket_t *bracket, const char *range) {
  (void)read_range(range, &bracket->range);
  bracket->value = bracket->range.low;
}

static uint64_t capped(uint64_t count) {
  return SHK_MIN(count, (uint64_t)SHK_MAX_HOSTS + 1);
}

/* Returns what is wrong, or NULL. */
static const char *read_bracket(item_t *item, const char *open) {
  const char *close = strchr(open, ']');
  if (close == NULL) {
    return "a '[' is not closed";
  }
  if (item->bracket_count == MOST_BRACKETS) {
    return "a name has more than 16 brackets";
  }
  uint64_t count = 0;
  for (range_t range = {.end = open}; range.end != close;) {
    if (!read_range(range.end + 1, &range)) {
      return "brackets hold numbers of up to 18 digits and ranges, as in [01-04,07]";
    }
    if (range.low > range.high) {
      return "a range runs backwards";
    }
    count = capped(count + (range.high - range.low) + 1);
  }
  bracket_t *bracket = &item->brackets[item->bracket_count];
  *bracket = (bracket_t){.open = open, .close = close};
  start_range(bracket, open + 1);
  item->bracket_count++;
  item->name_count = capped(item->name_count * count);
  item->end = close + 1;
  return NULL;
}

static shk_status_t read_item(const char *text, item_t *item, shk_error_t *error) {
  item->start = text;
  item->end = text;
  item->bracket_count = 0;
  item->name_count = 1;
  for (;;) {
    item->end += strcspn(item->end, SEPARATORS "[");
    if (*item->end != '[') {
      return SHK_OK;
    }
    const char *problem = read_bracket(item, item->end);
    if (problem != NULL) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s: %s", shk_quote(text).text, problem);
    }
  }
}

static void append_span(char *name, size_t size, const char *start, const char *end) {
  const size_t used = strlen(name);
  const size_t length = SHK_MIN((size_t)(end - start), size - used - 1);
  memcpy(name + used, start, length);
  name[used + length] = '\0';
}

static void spell_name(const item_t *item, char *name, size_t size) {
  const char *literal = item->start;
  name[0] = '\0';
  for (size_t i = 0; i < item->bracket_count; i++) {
    const bracket_t *bracket = &item->brackets[i];
    append_span(name, size, literal, bracket->open);
    shk_format_append(name, size, "%0*" PRIu64, bracket->range.width, bracket->value);
    literal = bracket->close + 1;
  }
  append_span(name, size, literal, item->end);
}

/* Steps to the next name. The last bracket varies fastest. */
static void advance(item_t *item) {
  for (size_t i = item->bracket_count; i > 0; i--) {
    bracket_t *bracket = &item->brackets[i - 1];
    if (bracket->value < bracket->range.high) {
      bracket->value++;
      return;
    }
    if (bracket->range.end != bracket->close) {
      start_range(bracket, bracket->range.end + 1);
      return;
    }
    start_range(bracket, bracket->open + 1);
  }
}

static const char *skip_separators(const char *text) {
  return text + strspn(text, SEPARATORS);
}

static shk_status_t check_items(const char *text, shk_error_t *error) {
  uint64_t total = 0;
  item_t item;
  for (const char *at = skip_separators(text); *at != '\0'; at = skip_separators(item.end)) {
    SHK_TRY(read_item(at, &item, error));
    total += item.name_count;
    if (total > SHK_MAX_HOSTS) {
      return SHK_FAIL(error, SHK_ERR_INVALID, "%s names more than %d hosts", shk_quote(text).text,
                      SHK_MAX_HOSTS);
    }
  }
  return SHK_OK;
}

shk_status_t shk_hostlist_expand(const char *text, shk_host_visit_fn *visit, void *context,
                                 shk_error_t *error) {
  SHK_TRY(check_items(text, error));
  item_t item;
  for (const char *at = skip_separators(text); *at != '\0'; at = skip_separators(item.end)) {
    SHK_TRY(read_item(at, &item, error));
    for (uint64_t i = 0; i < item.name_count; i++) {
      char name[SHK_HOST_NAME_SIZE + 1]; /* a name that is cut to fit is still too long */
      spell_name(&item, name, sizeof name);
      SHK_TRY(visit(context, name, error));
      advance(&item);
    }
  }
  return SHK_OK;
}

static shk_status_t add_name(void *list, const char *name, shk_error_t *error) {
  return shk_hostlist_add(list, name, error);
}

shk_status_t shk_hostlist_parse(const char *text, shk_hostlist_t **out, shk_error_t *error) {
  *out = shk_hostlist_create();
  if (*out == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  const shk_status_t status = shk_hostlist_expand(text, add_name, *out, error);
  if (status != SHK_OK) {
    shk_hostlist_destroy(*out);
    *out = NULL;
  }
  return status;
}
