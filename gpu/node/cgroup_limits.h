/* How much of the machine this process may take, by its control groups (version 1 or 2) and all the
 * groups above them. `root` is the folder that holds proc and sys: "" for the real ones. */
#ifndef GPU_NODE_CGROUP_LIMITS_H
#define GPU_NODE_CGROUP_LIMITS_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* Whole CPUs' worth of time, and at least one. UINT64_MAX if there is no quota. */
uint64_t shk_quota_cpus(const char *root);

/* Bytes that can be taken now without swapping or being killed. File cache counts as free. It
 * also keeps within ulimit -v and -d. */
uint64_t shk_quota_memory(const char *root);

/* How many processes of this one's group the kernel has killed for want of memory. */
uint64_t shk_quota_oom_kills(const char *root);

SHK_END_DECLS

#endif
