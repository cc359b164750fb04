/* This process's limits, as `ulimit` sets them. A failure that one may have caused says nothing
 * about the node. */
#ifndef CORE_BASE_RESOURCE_LIMITS_H
#define CORE_BASE_RESOURCE_LIMITS_H

#include "core/base/status.h"

SHK_BEGIN_DECLS

/* The limit on a resource such as RLIMIT_AS, or UINT64_MAX. */
uint64_t shk_limit_of(int resource);

/* How many more bytes may be mapped under ulimit -v and -d, or UINT64_MAX. */
uint64_t shk_limits_free_bytes(void);

/* Appends " (under ulimit -v 200000 -t 60)" for the limits that few systems set, if any is set. */
void shk_limits_describe(char *text, size_t size);

/* Whether a limit may have caused the failure that `reason` describes; if so, appends which. A
 * GPU's driver reserves many times the memory that it uses, so `for_gpu` counts any limit on that.
 */
bool shk_limits_explain(bool for_gpu, char *reason, size_t size);

SHK_END_DECLS

#endif
