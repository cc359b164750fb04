/* What the user expects, and whether a figure meets it. */
#ifndef CORE_ANALYSIS_EXPECT_H
#define CORE_ANALYSIS_EXPECT_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* --expect. Zero where the user did not say. */
typedef struct {
  uint32_t nodes;
  uint32_t gpus;
  uint32_t rails;
  double bytes_per_second;
  int64_t latency_ns;
  uint32_t oversubscription;
} shk_expect_t;

enum { SHK_TARGET_BANDWIDTH, SHK_TARGET_LATENCY, SHK_TARGET_COUNT };

/* One expected figure, in the unit in which it is shown. */
typedef struct {
  const char *name;
  const char *of_collective; /* the figure of a collective that is held to it */
  const char *unit;
  double expected; /* 0 for none */
  bool is_rate;
} shk_target_t;

shk_target_t shk_expect_target(const shk_expect_t *expect, size_t which);
bool shk_target_is_missed(const shk_target_t *target, double measured);

/* "all_reduce's best bus bandwidth is 10 GB/s, and 20 was expected" */
void shk_target_describe_miss(const shk_target_t *target, const char *collective, double measured,
                              char *text, size_t size);

SHK_END_DECLS

#endif
