/* The hosts that saved files mention. "n1" and "n1.lab" are one, where that is unambiguous. */
#ifndef CORE_ARCHIVE_ROLL_H
#define CORE_ARCHIVE_ROLL_H

#include "core/config/hostlist.h"
#include "core/config/nameset.h"
#include "core/report/result.h"

SHK_BEGIN_DECLS

/* Start from {0}. */
typedef struct {
  shk_nameset_t labels; /* as they were written */
  uint32_t *hosts;      /* for each label, its host in the result, once the roll is called */
} shk_roll_t;

/* Accepts a host's name, or "NAME/RANK". */
shk_status_t shk_label_check(const char *label, shk_error_t *error);

/* Gives the label's number, which is below SHK_MAX_HOSTS. */
shk_status_t shk_roll_add(shk_roll_t *roll, const char *label, uint32_t *index, shk_error_t *error);

/* Adds the hosts to a result that has none: whole nodes and then ranks, each in natural order.
 * `nodes` gets the former. */
shk_status_t shk_roll_call(shk_roll_t *roll, shk_result_t *result, shk_hostlist_t *nodes,
                           shk_error_t *error);

/* After the call. Accepts NULL for a label. */
bool shk_roll_find(const shk_roll_t *roll, const char *label, uint32_t *host);
void shk_roll_free(shk_roll_t *roll);

SHK_END_DECLS

#endif
