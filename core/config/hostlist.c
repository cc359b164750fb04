#include "core/config/hostlist.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/base/random.h"
#include "core/config/quote.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum { FIRST_SLOT_COUNT = 32 };

/* A key is the start of a host's name: all of it, or the part before its domain. */
typedef struct {
  uint32_t host;
  uint16_t key_length; /* 0: the slot is free */
  bool exact;          /* the key is the whole name of `host` */
  bool shared;         /* several hosts have this key */
} slot_t;

struct shk_hostlist {
  char **names;
  size_t capacity;
  uint32_t count;
  slot_t *slots;     /* open addressing, at most half full */
  size_t slot_count; /* a power of two */
};

static bool is_ipv6(const char *name) {
  struct in6_addr address;
  return inet_pton(AF_INET6, name, &address) == 1;
}

bool shk_host_is_address(const char *name) {
  return name[strspn(name, "0123456789.")] == '\0' || is_ipv6(name);
}

shk_status_t shk_host_name_check(const char *name, shk_error_t *error) {
  const size_t length = strnlen(name, SHK_HOST_NAME_SIZE);
  if (length == 0) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "a host name is empty");
  }
  if (length == SHK_HOST_NAME_SIZE) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "a host name is longer than %d characters",
                    SHK_HOST_NAME_SIZE - 1);
  }
  const bool plain =
      strchr(".-_", name[0]) == NULL && strspn(name, LETTERS_AND_DIGITS ".-_") == length;
  if (plain || is_ipv6(name)) {
    return SHK_OK;
  }
  return SHK_FAIL(error, SHK_ERR_INVALID,
                  "%s is not a host name, which starts with a letter or digit and holds only "
                  "those, '.', '-' and '_'",
                  shk_quote(name).text);
}

static size_t length_without_domain(const char *name) {
  return shk_host_is_address(name) ? strlen(name) : strcspn(name, ".");
}

/* The slot that has the key, or else the free one where it belongs. */
static slot_t *slot_for(const shk_hostlist_t *list, const char *key, size_t length) {
  uint64_t hash = 0;
  for (size_t i = 0; i < length; i++) {
    hash = shk_mix(hash + (unsigned char)key[i]);
  }
  for (;; hash++) {
    slot_t *slot = &list->slots[hash & (list->slot_count - 1)];
    if (slot->key_length == 0 ||
        (slot->key_length == length && memcmp(list->names[slot->host], key, length) == 0)) {
      return slot;
    }
  }
}

static void index_host(shk_hostlist_t *list, uint32_t host) {
  const char *name = list->names[host];
  const size_t length = strlen(name);
  *slot_for(list, name, length) =
      (slot_t){.host = host, .key_length = (uint16_t)length, .exact = true};
  const size_t short_length = length_without_domain(name);
  if (short_length == length) {
    return;
  }
  slot_t *slot = slot_for(list, name, short_length);
  if (slot->key_length == 0) {
    *slot = (slot_t){.host = host, .key_length = (uint16_t)short_length};
  } else {
    slot->shared = true;
  }
}

static bool reindex(shk_hostlist_t *list, size_t slot_count) {
  slot_t *slots = calloc(slot_count, sizeof *slots);
  if (slots == NULL) {
    return false;
  }
  free(list->slots);
  list->slots = slots;
  list->slot_count = slot_count;
  for (uint32_t host = 0; host < list->count; host++) {
    index_host(list, host);
  }
  return true;
}

shk_hostlist_t *shk_hostlist_create(void) {
  shk_hostlist_t *list = calloc(1, sizeof *list);
  if (list != NULL && !reindex(list, FIRST_SLOT_COUNT)) {
    free(list);
    return NULL;
  }
  return list;
}

void shk_hostlist_destroy(shk_hostlist_t *list) {
  if (list == NULL) {
    return;
  }
  for (uint32_t host = 0; host < list->count; host++) {
    free(list->names[host]);
  }
  free((void *)list->names);
  free(list->slots);
  free(list);
}

static bool make_room(shk_hostlist_t *list) {
  const size_t needed = (size_t)list->count + 1;
  char **names =
      (char **)shk_array_reserve((void *)list->names, &list->capacity, needed, sizeof *names);
  if (names == NULL) {
    return false;
  }
  list->names = names;
  /* A host has up to two keys. */
  return needed * 4 <= list->slot_count || reindex(list, list->slot_count * 2);
}

shk_status_t shk_hostlist_add(shk_hostlist_t *list, const char *name, shk_error_t *error) {
  if (shk_hostlist_find(list, name, NULL)) {
    return SHK_OK;
  }
  SHK_TRY(shk_host_name_check(name, error));
  if (list->count == SHK_MAX_HOSTS) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d hosts", SHK_MAX_HOSTS);
  }
  char *copy = make_room(list) ? strdup(name) : NULL;
  if (copy == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  list->names[list->count] = copy;
  index_host(list, list->count);
  list->count++;
  return SHK_OK;
}

uint32_t shk_hostlist_count(const shk_hostlist_t *list) {
  return list->count;
}

const char *shk_hostlist_name(const shk_hostlist_t *list, uint32_t index) {
  return list->names[index];
}

bool shk_hostlist_find(const shk_hostlist_t *list, const char *name, uint32_t *index) {
  const slot_t *slot = slot_for(list, name, strlen(name));
  if (slot->exact && index != NULL) {
    *index = slot->host;
  }
  return slot->exact;
}

shk_host_match_t shk_hostlist_find_loosely(const shk_hostlist_t *list, const char *name,
                                           uint32_t *index) {
  const slot_t *slot = slot_for(list, name, strlen(name));
  if (slot->key_length == 0) {
    slot = slot_for(list, name, length_without_domain(name));
    if (!slot->exact) {
      return SHK_HOST_ABSENT;
    }
  }
  if (slot->shared && !slot->exact) {
    return SHK_HOST_AMBIGUOUS;
  }
  if (index != NULL) {
    *index = slot->host;
  }
  return SHK_HOST_FOUND;
}

const char *shk_host_domain(const char *name) {
  return name + length_without_domain(name);
}
