/* Time, as nanoseconds on a clock that never steps. A deadline is a reading of that clock. */
#ifndef CORE_BASE_CLOCK_H
#define CORE_BASE_CLOCK_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

#define SHK_MICROSECOND INT64_C(1000)
#define SHK_MILLISECOND INT64_C(1000000)
#define SHK_SECOND INT64_C(1000000000)

int64_t shk_clock_ns(void);

/* Faster than shk_clock_ns(), which costs a tenth of a shared-memory round trip, but up to a few
 * milliseconds behind it. */
int64_t shk_rough_clock_ns(void);

/* Sleeps for the whole time, through signals. */
void shk_sleep_ns(int64_t duration_ns);

/* The time left as poll() takes it: rounded up, and never negative. */
int shk_ms_until(int64_t deadline_ns);

double shk_seconds(int64_t duration_ns);

SHK_END_DECLS

#endif
