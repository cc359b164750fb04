/* How much of the calling thread's CPUs went to other processes, or to other virtual machines. */
#ifndef GPU_CHECKS_CONTENTION_H
#define GPU_CHECKS_CONTENTION_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

typedef struct {
  double wall_seconds;
  double busy_seconds; /* summed over the CPUs; 0 if the kernel does not say */
  double own_seconds;
} shk_cpu_usage_t;

/* `stat_path` is /proc/stat. */
shk_cpu_usage_t shk_cpu_usage(const char *stat_path);

/* The share of the time of that many cores that others took between two readings, from 0 to 1. */
double shk_contention(shk_cpu_usage_t before, shk_cpu_usage_t after, uint32_t cores);

SHK_END_DECLS

#endif
