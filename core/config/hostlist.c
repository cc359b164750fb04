#include "core/config/hostlist.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>

#include "core/config/nameset.h"
#include "core/config/quote.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

struct shk_hostlist {
  shk_nameset_t hosts;
  shk_map_t short_names; /* of the hosts that have a domain, by the hash of the part before it */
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

/* A name that is too long for a host becomes "", which is no host's either. */
static void drop_domain(const char *name, char out[SHK_HOST_NAME_SIZE]) {
  const size_t length = length_without_domain(name);
  shk_format(out, SHK_HOST_NAME_SIZE, "%.*s", length < SHK_HOST_NAME_SIZE ? (int)length : 0, name);
}

shk_hostlist_t *shk_hostlist_create(void) {
  return calloc(1, sizeof(shk_hostlist_t));
}

void shk_hostlist_destroy(shk_hostlist_t *list) {
  if (list != NULL) {
    shk_nameset_free(&list->hosts);
    shk_map_free(&list->short_names);
    free(list);
  }
}

shk_status_t shk_hostlist_add(shk_hostlist_t *list, const char *name, shk_error_t *error) {
  if (shk_hostlist_find(list, name, NULL)) {
    return SHK_OK;
  }
  SHK_TRY(shk_host_name_check(name, error));
  if (list->hosts.count == SHK_MAX_HOSTS) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d hosts", SHK_MAX_HOSTS);
  }
  uint32_t host = 0;
  SHK_TRY(shk_nameset_add(&list->hosts, name, &host, error));
  if (*shk_host_domain(name) == '\0') {
    return SHK_OK;
  }
  char short_name[SHK_HOST_NAME_SIZE];
  drop_domain(name, short_name);
  shk_map_entry_t *entry = shk_map_put(&list->short_names, shk_hash_text(0, short_name));
  if (entry == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  entry->index = host;
  return SHK_OK;
}

uint32_t shk_hostlist_count(const shk_hostlist_t *list) {
  return list->hosts.count;
}

const char *shk_hostlist_name(const shk_hostlist_t *list, uint32_t index) {
  // codechecker_false_positive [core.NullDereference] an index below the count implies names
  return list->hosts.names[index];
}

bool shk_hostlist_find(const shk_hostlist_t *list, const char *name, uint32_t *index) {
  return shk_nameset_find(&list->hosts, name, index);
}

shk_host_match_t shk_hostlist_find_loosely(const shk_hostlist_t *list, const char *name,
                                           uint32_t *index) {
  if (shk_hostlist_find(list, name, index)) {
    return SHK_HOST_FOUND;
  }
  const shk_map_entry_t entry = shk_map_get(&list->short_names, shk_hash_text(0, name));
  if (entry.count == 0) {
    char short_name[SHK_HOST_NAME_SIZE];
    drop_domain(name, short_name);
    return shk_hostlist_find(list, short_name, index) ? SHK_HOST_FOUND : SHK_HOST_ABSENT;
  }
  if (entry.count == 1 && index != NULL) {
    *index = entry.index;
  }
  return entry.count == 1 ? SHK_HOST_FOUND : SHK_HOST_AMBIGUOUS;
}

bool shk_hostlist_match(const shk_hostlist_t *list, uint32_t index, const shk_hostlist_t *other,
                        uint32_t *match) {
  uint32_t back = 0;
  return shk_hostlist_find_loosely(other, shk_hostlist_name(list, index), match) ==
             SHK_HOST_FOUND &&
         shk_hostlist_find_loosely(list, shk_hostlist_name(other, *match), &back) ==
             SHK_HOST_FOUND &&
         back == index;
}

const char *shk_host_domain(const char *name) {
  return name + length_without_domain(name);
}
