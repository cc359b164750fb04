/* Statistics that are robust to outliers. Each reorders its values and allocates nothing; each is 0
 * for no values. */
#ifndef CORE_ANALYSIS_STATISTICS_H
#define CORE_ANALYSIS_STATISTICS_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* Always one of the values: the higher, where `fraction` falls between two. */
float shk_quantile(float *values, size_t count, double fraction);
float shk_median(float *values, size_t count);

/* The standard deviation of the logarithms, from their median absolute deviation; so 0.02 is a
 * spread of about 2%. Overwrites the values. */
double shk_log_spread(float *values, size_t count);

SHK_END_DECLS

#endif
