/* Memory that is freed all at once, with the lists and dictionaries that live in it.
 *
 * Nothing that adds to a pool returns an error. A failure sets `out_of_memory` and leaves the
 * addition out, so one check at the end is enough. */
#ifndef CORE_MODEL_POOL_H
#define CORE_MODEL_POOL_H

#include "core/base/text.h"
#include "core/config/nameset.h"

SHK_BEGIN_DECLS

/* Start from {0}. */
typedef struct {
  struct shk_pool_block *blocks;
  shk_nameset_t texts;
  bool out_of_memory;
} shk_pool_t;

/* Zeroed memory, even for a count of 0; or NULL. */
void *shk_pool_alloc(shk_pool_t *pool, size_t count, size_t size);

/* Records the outcome of an allocation that was made elsewhere, and returns it. */
bool shk_pool_check(shk_pool_t *pool, bool allocated);

/* These return the pool's one copy of a text, and never NULL. NULL becomes "". If the text is not
 * UTF-8, its bytes above 127 become '?'. The last frees the text that it is given. */
const char *shk_pool_text(shk_pool_t *pool, const char *text);
const char *shk_pool_format(shk_pool_t *pool, const char *format, ...) SHK_PRINTF(2, 3);
const char *shk_pool_take(shk_pool_t *pool, shk_text_t *text);

/* Frees the pool. If it ran out of memory, marks `out` as failed, unless that is NULL. */
void shk_pool_free(shk_pool_t *pool, shk_text_t *out);

/* Start from {0}. A copy of a list stays valid when the original grows. */
#define SHK_LIST(type) \
  struct {             \
    type *items;       \
    size_t count;      \
    size_t capacity;   \
  }

/* For code that handles lists of any type. */
typedef SHK_LIST(char) __attribute__((may_alias)) shk_any_list_t;
typedef SHK_LIST(const char *) shk_texts_t;

/* Returns the items, moved if need be so that there is room for one more. */
void *shk_pool_grow(shk_pool_t *pool, void *items, size_t count, size_t *capacity, size_t size);

#define SHK_APPEND(pool, list, item)                                                             \
  do {                                                                                           \
    (list)->items = (__typeof__((list)->items))shk_pool_grow(                                    \
        (pool), (void *)(list)->items, (list)->count, &(list)->capacity, sizeof *(list)->items); \
    if ((list)->items != NULL && (list)->count < (list)->capacity) {                             \
      (list)->items[(list)->count++] = (item);                                                   \
    }                                                                                            \
  } while (0)

// codechecker_intentional [bugprone-macro-parentheses] the argument is the name of a variable
#define SHK_FIRST_ITEM(name, list) __typeof__(*(list).items) *name = (list).items

/* A loop in which `item` points at each item of a list that does not grow meanwhile. */
#define SHK_EACH(item, list) \
  for (SHK_FIRST_ITEM(item, list); (item) != NULL && (item) < (list).items + (list).count; (item)++)

bool shk_texts_has(const shk_texts_t *texts, const char *text);

/* Does nothing for an empty text, or one that is there already. */
void shk_texts_add_once(shk_pool_t *pool, shk_texts_t *texts, const char *text);

/* A list whose items are also found by key, in constant time. Start from {0}, and free the keys. */
#define SHK_DICT(type)  \
  struct {              \
    type *items;        \
    size_t count;       \
    size_t capacity;    \
    shk_nameset_t keys; \
  }

/* The key's item, which is added as zeros if it is new. NULL for lack of memory. */
#define SHK_DICT_AT(pool, dict, key)                                                              \
  ((__typeof__((dict)->items))shk_dict_at((pool), (shk_any_list_t *)(dict), &(dict)->keys, (key), \
                                          sizeof *(dict)->items))
void *shk_dict_at(shk_pool_t *pool, shk_any_list_t *list, shk_nameset_t *keys, const char *key,
                  size_t size);

SHK_END_DECLS

#endif
