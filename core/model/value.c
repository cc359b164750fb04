#include "core/model/value.h"

#include <math.h>
#include <string.h>

#include "core/base/random.h"

static const shk_value_t none = {0};

shk_value_t shk_value_text(const char *key, const char *text) {
  return (shk_value_t){.kind = SHK_VALUE_TEXT, .key = key, .text = text == NULL ? "" : text};
}

shk_value_t shk_value_integer(const char *key, int64_t integer) {
  return (shk_value_t){.kind = SHK_VALUE_INTEGER, .key = key, .integer = integer};
}

shk_value_t shk_value_number(const char *key, double number) {
  const shk_value_kind_t kind = isfinite(number) ? SHK_VALUE_NUMBER : SHK_VALUE_NULL;
  return (shk_value_t){.kind = kind, .key = key, .number = number};
}

shk_value_t shk_value_flag(const char *key, bool flag) {
  return (shk_value_t){.kind = SHK_VALUE_FLAG, .key = key, .integer = flag};
}

shk_value_t shk_value_texts(shk_pool_t *pool, const char *key, const shk_texts_t *texts) {
  shk_value_t list = shk_value_empty(key, SHK_VALUE_LIST);
  SHK_EACH (text, *texts) {
    shk_value_append(pool, &list, shk_value_text(NULL, *text));
  }
  return list;
}

shk_value_t shk_value_empty(const char *key, shk_value_kind_t kind) {
  return (shk_value_t){.kind = kind, .key = key};
}

shk_value_t shk_value_named(const char *key, shk_value_t value) {
  value.key = key;
  return value;
}

shk_value_t shk_value_if(bool condition, shk_value_t value) {
  return condition ? value : none;
}

shk_value_t shk_value_text_if_any(const char *key, const char *text) {
  return shk_value_if(text != NULL && text[0] != '\0', shk_value_text(key, text));
}

static shk_value_t with_own_texts(shk_pool_t *pool, shk_value_t value) {
  value.key = shk_pool_text(pool, value.key);
  if (value.kind == SHK_VALUE_TEXT) {
    value.text = shk_pool_text(pool, value.text);
  }
  return value;
}

void shk_value_append(shk_pool_t *pool, shk_value_t *container, shk_value_t item) {
  if (item.kind != SHK_VALUE_NONE) {
    SHK_APPEND(pool, container, with_own_texts(pool, item));
  }
}

/* The number of members if there is none with that key. */
static size_t index_of(const shk_value_t *object, const char *key) {
  size_t index = 0;
  while (index < object->count && strcmp(object->items[index].key, key) != 0) {
    index++;
  }
  return index;
}

shk_value_t shk_value_put(shk_pool_t *pool, shk_value_t *object, const shk_value_t *members,
                          size_t count) {
  if (object->kind != SHK_VALUE_OBJECT) {
    *object = shk_value_empty(object->key, SHK_VALUE_OBJECT);
  }
  for (size_t i = 0; i < count; i++) {
    const size_t index =
        members[i].kind == SHK_VALUE_NONE ? SIZE_MAX : index_of(object, members[i].key);
    if (index < object->count) {
      object->items[index] = with_own_texts(pool, members[i]);
    } else {
      shk_value_append(pool, object, members[i]);
    }
  }
  return *object;
}

const shk_value_t *shk_value_find(const shk_value_t *object, const char *key) {
  const size_t index = object->kind == SHK_VALUE_OBJECT ? index_of(object, key) : SIZE_MAX;
  return index < object->count ? &object->items[index] : &none;
}

const shk_value_t *shk_value_at(const shk_value_t *list, size_t index) {
  return list->kind == SHK_VALUE_LIST && index < list->count ? &list->items[index] : &none;
}

const char *shk_value_as_text(const shk_value_t *value) {
  return value->kind == SHK_VALUE_TEXT ? value->text : "";
}

double shk_value_as_number(const shk_value_t *value) {
  if (value->kind == SHK_VALUE_INTEGER) {
    return (double)value->integer;
  }
  return value->kind == SHK_VALUE_NUMBER ? value->number : NAN;
}

const char *shk_value_find_text(const shk_value_t *object, const char *key) {
  return shk_value_as_text(shk_value_find(object, key));
}

shk_value_t shk_value_copy(shk_pool_t *pool, const shk_value_t *value) {
  if (value->kind < SHK_VALUE_LIST) {
    return with_own_texts(pool, *value);
  }
  shk_value_t copy = shk_value_empty(shk_pool_text(pool, value->key), value->kind);
  SHK_EACH (item, *value) {
    SHK_APPEND(pool, &copy, shk_value_copy(pool, item));
  }
  return copy;
}

static uint64_t add_text(uint64_t digest, const char *text) {
  for (; *text != '\0'; text++) {
    digest = shk_hash_add(digest, (unsigned char)*text);
  }
  return digest;
}

uint64_t shk_value_digest(const shk_value_t *value) {
  uint64_t digest = shk_hash_add(0, value->kind);
  if (value->kind == SHK_VALUE_NUMBER) {
    char digits[32];
    shk_format(digits, sizeof digits, "%.*g", SHK_RESULT_DIGITS, value->number);
    return add_text(digest, digits);
  }
  if (value->kind == SHK_VALUE_FLAG || value->kind == SHK_VALUE_INTEGER) {
    return shk_hash_add(digest, (uint64_t)value->integer);
  }
  SHK_EACH (item, *value) {
    digest = value->kind == SHK_VALUE_LIST
                 ? shk_hash_add(digest, shk_value_digest(item))
                 : digest + add_text(shk_mix(shk_value_digest(item)), item->key);
  }
  return add_text(digest, shk_value_as_text(value));
}

bool shk_value_equal(const shk_value_t *a, const shk_value_t *b) {
  return shk_value_digest(a) == shk_value_digest(b);
}
