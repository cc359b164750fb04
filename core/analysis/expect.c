#include "core/analysis/expect.h"

#include "core/base/text.h"

shk_target_t shk_expect_target(const shk_expect_t *expect, size_t which) {
  const shk_target_t targets[SHK_TARGET_COUNT] = {
      {"bandwidth", "best bus bandwidth", "GB/s", expect->bytes_per_second / 1e9, true},
      {"latency", "shortest time", "us", (double)expect->latency_ns / 1e3, false}};
  return targets[which];
}

bool shk_target_is_missed(const shk_target_t *target, double measured) {
  return target->expected > 0 &&
         (target->is_rate ? measured < target->expected : measured > target->expected);
}

void shk_target_describe_miss(const shk_target_t *target, const char *collective, double measured,
                              char *text, size_t size) {
  shk_format(text, size, "%s's %s is %.4g %s, and %.4g was expected", collective,
             target->of_collective, measured, target->unit, target->expected);
}
