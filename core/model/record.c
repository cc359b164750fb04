#include "core/model/record.h"

#include <math.h>
#include <string.h>

#include "core/model/words.h"

enum { HOST_FIGURE_CELLS = 4 };

/* Says what type the field at `at` has. */
#define AS(type) (*(type *)at)

static int64_t count_of(const shk_value_t *value) {
  const double number = shk_value_as_number(value);
  if (value->kind == SHK_VALUE_INTEGER && value->integer >= 0) {
    return value->integer;
  }
  /* A tool that rewrites the file may spell 8 as 8.0. */
  return number >= 0 && number < (double)INT64_MAX ? (int64_t)number : SHK_NO_COUNT;
}

static bool is_blank(const shk_value_t *value) {
  return value->kind <= SHK_VALUE_NULL || (value->kind == SHK_VALUE_FLAG && value->integer == 0) ||
         (value->kind == SHK_VALUE_TEXT && value->text[0] == '\0');
}

static bool is_written(const shk_field_t *field, const shk_value_t *value) {
  return !field->optional || field->kind == SHK_FIELD_ANSWER || field->kind == SHK_FIELD_VALUE ||
         !is_blank(value);
}

static size_t item_size(const shk_field_t *field) {
  if (field->type != NULL) {
    return field->type()->size;
  }
  return field->kind == SHK_FIELD_TEXTS ? sizeof(const char *) : sizeof(shk_host_figure_t);
}

static bool allocate(shk_pool_t *pool, const shk_field_t *field, size_t count,
                     shk_any_list_t *list) {
  char *items = shk_pool_alloc(pool, count, item_size(field));
  *list = (shk_any_list_t){items, items == NULL ? 0 : count, items == NULL ? 0 : count};
  return items != NULL;
}

static bool read_list(shk_pool_t *pool, const shk_field_t *field, const shk_value_t *value,
                      shk_any_list_t *list) {
  const bool by_host = field->kind == SHK_FIELD_HOST_FIGURES;
  bool fits = value->kind == (by_host ? SHK_VALUE_OBJECT : SHK_VALUE_LIST) &&
              allocate(pool, field, value->count, list);
  for (size_t i = 0; i < list->count && value->items != NULL; i++) {
    const shk_value_t *item = &value->items[i];
    void *at = list->items + (i * item_size(field));
    if (field->type != NULL) {
      shk_record_read(pool, field->type(), item, at);
    } else if (by_host) {
      AS(shk_host_figure_t) =
          (shk_host_figure_t){.host = shk_pool_text(pool, item->key),
                              .median = shk_value_as_number(shk_value_at(item, 0)),
                              .best = shk_value_as_number(shk_value_at(item, 1)),
                              .spread = shk_value_as_number(shk_value_at(item, 2)),
                              .readings = SHK_MAX(count_of(shk_value_at(item, 3)), 0)};
      fits = fits && item->count <= HOST_FIGURE_CELLS;
    } else {
      AS(const char *) = shk_pool_text(pool, shk_value_as_text(item));
      fits = fits && item->kind == SHK_VALUE_TEXT;
    }
  }
  return fits;
}

bool shk_field_read(shk_pool_t *pool, const shk_field_t *field, const shk_value_t *value,
                    void *holder) {
  void *at = (char *)holder + field->offset;
  const bool is_null = value->kind == SHK_VALUE_NULL;
  const bool is_flag = value->kind == SHK_VALUE_FLAG;
  switch (field->kind) {
    case SHK_FIELD_TEXT:
      AS(const char *) = shk_pool_text(pool, shk_value_as_text(value));
      return value->kind == SHK_VALUE_TEXT;
    case SHK_FIELD_COUNT:
      AS(int64_t) = is_null || field->optional ? count_of(value) : SHK_MAX(count_of(value), 0);
      return is_null || count_of(value) >= 0;
    case SHK_FIELD_NUMBER: {
      const double number = shk_value_as_number(value);
      AS(double) = is_null || field->optional || !isnan(number) ? number : 0;
      return is_null || !isnan(number);
    }
    case SHK_FIELD_FLAG:
      AS(bool) = is_flag && value->integer != 0;
      return is_flag;
    case SHK_FIELD_ANSWER:
      AS(shk_answer_t) = is_flag ? (shk_answer_t)(SHK_NO + value->integer) : SHK_UNSAID;
      return is_flag;
    case SHK_FIELD_STATUS:
      AS(shk_test_status_t) =
          (shk_test_status_t)SHK_MAX(SHK_WORD_INDEX(test_statuses, shk_value_as_text(value)), 0);
      return AS(shk_test_status_t) != SHK_TEST_STATUS_OTHER;
    case SHK_FIELD_VALUE:
      AS(shk_value_t) = shk_value_copy(pool, value);
      return true;
    case SHK_FIELD_RECORD: {
      void *record =
          value->kind == SHK_VALUE_OBJECT ? shk_pool_alloc(pool, 1, item_size(field)) : NULL;
      if (record != NULL) {
        shk_record_read(pool, field->type(), value, record);
      }
      memcpy(at, (const void *)&record, sizeof record);
      return record != NULL;
    }
    default:
      return read_list(pool, field, value, at);
  }
}

size_t shk_record_find_field(const shk_record_type_t *type, const char *key, size_t first) {
  for (size_t i = first; i < first + type->field_count; i++) {
    if (strcmp(type->fields[i % type->field_count].key, key) == 0) {
      return i % type->field_count;
    }
  }
  return type->field_count;
}

/* Whether a member that fits its field would be written back as it is spelled. */
static bool is_exact(const shk_field_t *field, const shk_value_t *member) {
  return is_written(field, member) &&
         !(field->kind == SHK_FIELD_COUNT && member->kind == SHK_VALUE_NUMBER) &&
         !(field->kind == SHK_FIELD_NUMBER && member->kind == SHK_VALUE_INTEGER);
}

void shk_record_read(shk_pool_t *pool, const shk_record_type_t *type, const shk_value_t *value,
                     void *record) {
  shk_record_t *header = memset(record, 0, type->size);
  for (size_t i = 0; i < type->field_count; i++) {
    (void)shk_field_read(pool, &type->fields[i], &(shk_value_t){0}, record);
  }
  shk_record_omit_from(type, record, sizeof *header);
  if (value->kind != SHK_VALUE_OBJECT) {
    header->unknown = shk_value_copy(pool, value);
    return;
  }
  header->unknown.kind = SHK_VALUE_OBJECT;
  size_t index = 0;
  SHK_EACH (member, *value) {
    index = shk_record_find_field(type, member->key, index);
    const bool fits =
        index < type->field_count && shk_field_read(pool, &type->fields[index], member, record);
    header->omitted &= fits ? ~(1U << index) : UINT32_MAX;
    if (!fits || !is_exact(&type->fields[index], member)) {
      shk_value_append(pool, &header->unknown, shk_value_copy(pool, member));
    }
  }
}

void shk_record_omit_from(const shk_record_type_t *type, void *record, size_t offset) {
  for (size_t i = 0; i < type->field_count; i++) {
    ((shk_record_t *)record)->omitted |= type->fields[i].offset >= offset ? 1U << i : 0;
  }
}

static shk_value_t host_figure_value(shk_pool_t *pool, const shk_host_figure_t *figure) {
  shk_value_t cells = shk_value_empty(figure->host, SHK_VALUE_LIST);
  shk_value_append(pool, &cells, shk_value_number(NULL, figure->median));
  shk_value_append(pool, &cells, shk_value_number(NULL, figure->best));
  shk_value_append(pool, &cells, shk_value_number(NULL, figure->spread));
  shk_value_append(pool, &cells, shk_value_integer(NULL, figure->readings));
  return cells;
}

static shk_value_t list_value(shk_pool_t *pool, const shk_field_t *field,
                              const shk_any_list_t *list) {
  shk_value_t value = {.kind = field->type != NULL ? SHK_VALUE_LIST : SHK_VALUE_OBJECT};
  for (size_t i = 0; i < list->count; i++) {
    const void *item = list->items + (i * item_size(field));
    SHK_APPEND(pool, &value,
               field->type != NULL ? shk_record_value(pool, field->type(), item)
                                   : host_figure_value(pool, item));
  }
  return value;
}

static shk_value_t value_at(shk_pool_t *pool, const shk_field_t *field, const void *at) {
  const void *record = NULL;
  switch (field->kind) {
    case SHK_FIELD_TEXT:
      return shk_value_text(NULL, AS(const char *const));
    case SHK_FIELD_COUNT:
      return AS(const int64_t) < 0 ? shk_value_empty(NULL, SHK_VALUE_NULL)
                                   : shk_value_integer(NULL, AS(const int64_t));
    case SHK_FIELD_NUMBER:
      return shk_value_number(NULL, AS(const double));
    case SHK_FIELD_FLAG:
      return shk_value_flag(NULL, AS(const bool));
    case SHK_FIELD_ANSWER:
      return shk_value_if(AS(const shk_answer_t) != SHK_UNSAID,
                          shk_value_flag(NULL, AS(const shk_answer_t) == SHK_YES));
    case SHK_FIELD_STATUS:
      return shk_value_text(NULL, test_statuses[AS(const shk_test_status_t)]);
    case SHK_FIELD_VALUE:
      return AS(const shk_value_t);
    case SHK_FIELD_RECORD:
      memcpy((void *)&record, at, sizeof record);
      return record == NULL ? (shk_value_t){0} : shk_record_value(pool, field->type(), record);
    default:
      return shk_value_if(!field->optional || AS(const shk_any_list_t).items != NULL,
                          field->kind == SHK_FIELD_TEXTS ? shk_value_texts(pool, NULL, at)
                                                         : list_value(pool, field, at));
  }
}

shk_value_t shk_field_value(shk_pool_t *pool, const shk_field_t *field, const void *holder) {
  const shk_value_t value = value_at(pool, field, (const char *)holder + field->offset);
  return shk_value_if(is_written(field, &value), shk_value_named(field->key, value));
}

shk_value_t shk_record_get(shk_pool_t *pool, const shk_record_type_t *type, const void *record,
                           size_t offset) {
  for (size_t i = 0; i < type->field_count; i++) {
    if (type->fields[i].offset == offset &&
        (((const shk_record_t *)record)->omitted >> i & 1U) == 0) {
      return shk_field_value(pool, &type->fields[i], record);
    }
  }
  return (shk_value_t){0};
}

shk_value_t shk_record_value(shk_pool_t *pool, const shk_record_type_t *type, const void *record) {
  const shk_record_t *header = record;
  if (header->unknown.kind != SHK_VALUE_NONE && header->unknown.kind != SHK_VALUE_OBJECT) {
    return header->unknown;
  }
  shk_value_t object = {.kind = SHK_VALUE_OBJECT};
  object.items = shk_pool_alloc(pool, type->field_count, sizeof *object.items);
  object.capacity = object.items == NULL ? 0 : type->field_count;
  for (size_t i = 0; i < type->field_count; i++) {
    const shk_field_t *field = &type->fields[i];
    const bool skipped = (header->omitted >> i & 1U) != 0 ||
                         shk_value_find(&header->unknown, field->key)->kind != SHK_VALUE_NONE;
    const shk_value_t member = skipped ? (shk_value_t){0} : shk_field_value(pool, field, record);
    if (member.kind != SHK_VALUE_NONE) {
      SHK_APPEND(pool, &object, member);
    }
  }
  SHK_EACH (member, header->unknown) {
    SHK_APPEND(pool, &object, *member);
  }
  return object;
}

static void keep_list(shk_pool_t *pool, const shk_field_t *field, shk_any_list_t *list) {
  const shk_any_list_t original = *list;
  if (original.items == NULL || !allocate(pool, field, original.count, list)) {
    return;
  }
  memcpy(list->items, original.items, list->count * item_size(field));
  for (size_t i = 0; i < list->count; i++) {
    void *at = list->items + (i * item_size(field));
    if (field->type != NULL) {
      shk_record_keep(pool, field->type(), at);
    } else { /* a host's figure begins with a text too */
      AS(const char *) = shk_pool_text(pool, AS(const char *));
    }
  }
}

void shk_record_keep(shk_pool_t *pool, const shk_record_type_t *type, void *record) {
  shk_record_t *header = record;
  header->unknown = shk_value_copy(pool, &header->unknown);
  for (size_t i = 0; i < type->field_count; i++) {
    const shk_field_t *field = &type->fields[i];
    void *at = (char *)record + field->offset;
    if (field->kind == SHK_FIELD_TEXT) {
      AS(const char *) = shk_pool_text(pool, AS(const char *));
    } else if (field->kind == SHK_FIELD_VALUE) {
      AS(shk_value_t) = shk_value_copy(pool, at);
    } else if (field->kind == SHK_FIELD_RECORD) {
      shk_any_list_t one = {.count = 1};
      memcpy((void *)&one.items, at, sizeof one.items);
      keep_list(pool, field, &one);
      memcpy(at, (const void *)&one.items, sizeof one.items);
    } else if (field->kind >= SHK_FIELD_TEXTS) {
      keep_list(pool, field, at);
    }
  }
}
