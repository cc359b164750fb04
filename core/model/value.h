/* Ordered keys and values, for what has no fixed shape: evidence, settings, and the members of a
 * file that this version does not know. Measurements are typed instead; see rows.h. */
#ifndef CORE_MODEL_VALUE_H
#define CORE_MODEL_VALUE_H

#include "core/model/pool.h"

SHK_BEGIN_DECLS

/* The significant digits of a number in result.json. */
enum { SHK_RESULT_DIGITS = 7 };

typedef enum {
  SHK_VALUE_NONE, /* no value at all; adding it to an object or a list does nothing */
  SHK_VALUE_NULL,
  SHK_VALUE_FLAG,
  SHK_VALUE_INTEGER,
  SHK_VALUE_NUMBER,
  SHK_VALUE_TEXT,
  SHK_VALUE_LIST,
  SHK_VALUE_OBJECT,
} shk_value_kind_t;

/* Start from {0}. */
typedef struct shk_value {
  shk_value_kind_t kind;
  uint32_t count;  /* of the items of a list or an object; 0 for the other kinds */
  const char *key; /* in an object */
  struct shk_value *items;
  union {
    int64_t integer; /* or a flag */
    double number;
    const char *text;
    size_t capacity;
  };
} shk_value_t;

/* These borrow their texts, until the value is added to another. An item of a list needs no key. A
 * number that is not finite becomes null. */
shk_value_t shk_value_text(const char *key, const char *text);
shk_value_t shk_value_integer(const char *key, int64_t integer);
shk_value_t shk_value_number(const char *key, double number);
shk_value_t shk_value_flag(const char *key, bool flag);
shk_value_t shk_value_texts(shk_pool_t *pool, const char *key, const shk_texts_t *texts);

/* An empty list or object, or a null. */
shk_value_t shk_value_empty(const char *key, shk_value_kind_t kind);
shk_value_t shk_value_named(const char *key, shk_value_t value);

/* These give no value for a false condition, and for an empty text. */
shk_value_t shk_value_if(bool condition, shk_value_t value);
shk_value_t shk_value_text_if_any(const char *key, const char *text);

/* Both copy the key and the text, and share the items of a list or an object. The first adds to a
 * list, or to an object that lacks the key. The second replaces members that have the same keys,
 * and returns the object. */
void shk_value_append(shk_pool_t *pool, shk_value_t *container, shk_value_t item);
shk_value_t shk_value_put(shk_pool_t *pool, shk_value_t *object, const shk_value_t *members,
                          size_t count);

#define SHK_PUT(pool, object, ...)                                    \
  shk_value_put((pool), (object), (const shk_value_t[]){__VA_ARGS__}, \
                sizeof((const shk_value_t[]){__VA_ARGS__}) / sizeof(shk_value_t))
#define SHK_OBJECT(pool, name, ...) SHK_PUT((pool), &(shk_value_t){.key = (name)}, __VA_ARGS__)

/* These never return NULL, but a value of the kind SHK_VALUE_NONE. */
const shk_value_t *shk_value_find(const shk_value_t *object, const char *key);
const shk_value_t *shk_value_at(const shk_value_t *list, size_t index);

/* For a value of another kind these give "" and NaN. */
const char *shk_value_as_text(const shk_value_t *value);
double shk_value_as_number(const shk_value_t *value);
const char *shk_value_find_text(const shk_value_t *object, const char *key);

/* A copy that shares nothing with the original. */
shk_value_t shk_value_copy(shk_pool_t *pool, const shk_value_t *value);

/* The same for values that a result file would show alike, in any order of an object's members. The
 * value's own key does not count. */
uint64_t shk_value_digest(const shk_value_t *value);
bool shk_value_equal(const shk_value_t *a, const shk_value_t *b);

SHK_END_DECLS

#endif
