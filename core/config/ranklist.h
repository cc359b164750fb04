/* Ranks in the order written, repeats kept: "0,8,1,8" or "0-3,7". */
#ifndef CORE_CONFIG_RANKLIST_H
#define CORE_CONFIG_RANKLIST_H

#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/base/text.h"

SHK_BEGIN_DECLS

/* Enough to give every rank a partner. */
enum { SHK_MAX_RANKLIST = 2 * SHK_MAX_RANKS };

typedef struct {
  uint32_t *ranks;
  uint32_t count;
} shk_ranklist_t;

/* Gives at least one rank, each below `rank_count`, which is at least 1. A failure leaves the list
 * empty. */
shk_status_t shk_ranklist_parse(const char *text, uint32_t rank_count, shk_ranklist_t *list,
                                shk_error_t *error);
void shk_ranklist_free(shk_ranklist_t *list);

SHK_END_DECLS

#endif
