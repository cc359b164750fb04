/* Finds the host that makes a collective fail, by running it on fewer and fewer hosts. */
#ifndef CLI_CHECKS_COLL_BISECT_H
#define CLI_CHECKS_COLL_BISECT_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

typedef enum { SHK_RETRY_CLEAN, SHK_RETRY_FAILED, SHK_RETRY_IMPOSSIBLE } shk_retry_t;

/* Runs it once more, on two hosts or more. */
typedef shk_retry_t shk_retry_fn(void *context, const uint32_t *hosts, uint32_t count);

/* True if a host fails with each of two others that never fail together. That host is then
 * found[0], and the two others follow. It needs at least three hosts. */
bool shk_bisect(const uint32_t *hosts, uint32_t count, shk_retry_fn *retry, void *context,
                uint32_t found[3]);

SHK_END_DECLS

#endif
