/* Finds a result's hosts by the names that other files have for them. */
#ifndef CORE_BASELINE_DIRECTORY_H
#define CORE_BASELINE_DIRECTORY_H

#include "core/config/hostlist.h"
#include "core/config/nameset.h"
#include "core/report/result.h"

SHK_BEGIN_DECLS

#define SHK_NO_HOST UINT32_MAX

typedef struct {
  shk_nameset_t labels;
  shk_hostlist_t *nodes;
  uint32_t *host_of_label;
  uint32_t *host_of_node; /* its first */
} shk_directory_t;

/* False for lack of memory. Close it either way. */
bool shk_directory_open(const shk_result_t *result, shk_directory_t *directory);
void shk_directory_close(shk_directory_t *directory);

/* By its label, or by its node's name with or without the domain. `name` may be NULL. */
uint32_t shk_directory_find(const shk_directory_t *directory, const char *name);

SHK_END_DECLS

#endif
