#include "core/model/pool.h"

#include <stdlib.h>
#include <string.h>

enum { SMALLEST_CAPACITY = 4 };

struct shk_pool_block {
  struct shk_pool_block *next;
  _Alignas(max_align_t) char bytes[];
};

bool shk_pool_check(shk_pool_t *pool, bool allocated) {
  pool->out_of_memory = pool->out_of_memory || !allocated;
  return allocated;
}

void *shk_pool_alloc(shk_pool_t *pool, size_t count, size_t size) {
  struct shk_pool_block *block =
      count < SIZE_MAX / 2 / size ? calloc(1, sizeof *block + (count * size)) : NULL;
  if (block == NULL) {
    pool->out_of_memory = true;
    return NULL;
  }
  block->next = pool->blocks;
  pool->blocks = block;
  return block->bytes;
}

static bool is_utf8(const char *text) {
  size_t length = 1;
  for (; *text != '\0' && length > 0; text += length) {
    length = (unsigned char)*text < 0x80U ? 1 : shk_utf8_length(text);
  }
  return length > 0;
}

const char *shk_pool_text(shk_pool_t *pool, const char *text) {
  uint32_t index = 0;
  if (text == NULL || text[0] == '\0' ||
      !shk_pool_check(pool, shk_nameset_add(&pool->texts, text, &index, NULL) == SHK_OK)) {
    return "";
  }
  if (is_utf8(text)) {
    return pool->texts.names[index];
  }
  char *plain = shk_pool_alloc(pool, strlen(text) + 1, 1);
  for (size_t i = 0; plain != NULL && text[i] != '\0'; i++) {
    plain[i] = (char)((unsigned char)text[i] > 0x7FU ? '?' : text[i]);
  }
  return plain == NULL ? "" : plain;
}

const char *shk_pool_take(shk_pool_t *pool, shk_text_t *text) {
  const char *kept = shk_pool_text(pool, shk_text_get(text));
  shk_pool_check(pool, !text->failed);
  shk_text_free(text);
  return kept;
}

const char *shk_pool_format(shk_pool_t *pool, const char *format, ...) {
  shk_text_t text = {0};
  va_list arguments;
  va_start(arguments, format);
  shk_text_vadd(&text, format, arguments);
  va_end(arguments);
  return shk_pool_take(pool, &text);
}

void shk_pool_free(shk_pool_t *pool, shk_text_t *out) {
  if (out != NULL && pool->out_of_memory) {
    out->failed = true;
  }
  while (pool->blocks != NULL) {
    struct shk_pool_block *block = pool->blocks;
    pool->blocks = block->next;
    free(block);
  }
  shk_nameset_free(&pool->texts);
  pool->out_of_memory = false;
}

void *shk_pool_grow(shk_pool_t *pool, void *items, size_t count, size_t *capacity, size_t size) {
  const size_t wanted = SHK_MAX(2 * count, (size_t)SMALLEST_CAPACITY);
  void *grown = count < *capacity ? NULL : shk_pool_alloc(pool, wanted, size);
  if (grown == NULL) {
    return items;
  }
  *capacity = wanted;
  return count == 0 ? grown : memcpy(grown, items, count * size);
}

bool shk_texts_has(const shk_texts_t *texts, const char *text) {
  SHK_EACH (own, *texts) {
    if (strcmp(*own, text) == 0) {
      return true;
    }
  }
  return false;
}

void shk_texts_add_once(shk_pool_t *pool, shk_texts_t *texts, const char *text) {
  const char *kept = shk_pool_text(pool, text);
  if (kept[0] != '\0' && !shk_texts_has(texts, kept)) {
    SHK_APPEND(pool, texts, kept);
  }
}

void *shk_dict_at(shk_pool_t *pool, shk_any_list_t *list, shk_nameset_t *keys, const char *key,
                  size_t size) {
  uint32_t index = 0;
  list->items = shk_pool_grow(pool, list->items, list->count, &list->capacity, size);
  if (!shk_pool_check(pool, list->count < list->capacity &&
                                shk_nameset_add(keys, key, &index, NULL) == SHK_OK)) {
    return NULL;
  }
  list->count = keys->count;
  return list->items + (index * size);
}
