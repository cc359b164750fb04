/* Host names in order, each once, and Slurm's notation for them: "gpu[01-04,07],login1". */
#ifndef CORE_CONFIG_HOSTLIST_H
#define CORE_CONFIG_HOSTLIST_H

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/base/text.h"

SHK_BEGIN_DECLS

typedef struct shk_hostlist shk_hostlist_t;

/* Accepts an IPv6 address, or up to 255 letters, digits, '.', '-' and '_' that start with a letter
 * or a digit. So a name is never an option, and nothing in it is special to a shell. */
shk_status_t shk_host_name_check(const char *name, shk_error_t *error);

/* An IPv4 or IPv6 address, whose dots do not start a domain. */
bool shk_host_is_address(const char *name);

/* The end of the name from its first dot; "" if it has none, or is an address. */
const char *shk_host_domain(const char *name);

/* NULL when memory runs out. */
shk_hostlist_t *shk_hostlist_create(void);

/* Accepts NULL. */
void shk_hostlist_destroy(shk_hostlist_t *list);

/* Checks the name and copies it. A repeat is no error and adds nothing. Names that differ in any
 * way, be it case or domain, are different hosts. A list holds up to SHK_MAX_HOSTS. */
shk_status_t shk_hostlist_add(shk_hostlist_t *list, const char *name, shk_error_t *error);

uint32_t shk_hostlist_count(const shk_hostlist_t *list);

/* Valid until the list is destroyed. `index` is below the count. */
const char *shk_hostlist_name(const shk_hostlist_t *list, uint32_t index);

/* Takes constant time. `index` may be NULL. */
bool shk_hostlist_find(const shk_hostlist_t *list, const char *name, uint32_t *index);

typedef enum { SHK_HOST_ABSENT, SHK_HOST_FOUND, SHK_HOST_AMBIGUOUS } shk_host_match_t;

/* As shk_hostlist_find(), but failing an exact match "n1" finds "n1.lab.org", and the reverse.
 * "n1" is ambiguous between "n1.east" and "n1.west", and neither of those finds the other. */
shk_host_match_t shk_hostlist_find_loosely(const shk_hostlist_t *list, const char *name,
                                           uint32_t *index);

/* Finds one of the list's hosts in `other`, loosely, unless either list has two that could be
 * meant: "n1" in `other` is neither of "n1.east" and "n1.west". */
bool shk_hostlist_match(const shk_hostlist_t *list, uint32_t index, const shk_hostlist_t *other,
                        uint32_t *match);

/* Items are separated by commas or white space; text without any gives an empty list. The caller
 * destroys *out, which is NULL after a failure. */
shk_status_t shk_hostlist_parse(const char *text, shk_hostlist_t **out, shk_error_t *error);

typedef shk_status_t shk_host_visit_fn(void *context, const char *name, shk_error_t *error);

/* Visits each name that the text stands for, repeats included, until a visit fails. Bad brackets,
 * and more than SHK_MAX_HOSTS names, are refused before the first visit. Names are not checked. */
shk_status_t shk_hostlist_expand(const char *text, shk_host_visit_fn *visit, void *context,
                                 shk_error_t *error);

/* Appends text that parses to the same hosts in natural order. Sets out->failed for lack of
 * memory. */
void shk_hostlist_compress(const shk_hostlist_t *list, shk_text_t *out);

/* Natural order, in which "n9" comes before "n10". Zero only for equal names. */
int shk_host_name_compare(const char *left, const char *right);

SHK_END_DECLS

#endif
