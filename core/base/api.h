/* What every header needs in order to compile as both C11 and C++. */
#ifndef CORE_BASE_API_H
#define CORE_BASE_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define SHK_BEGIN_DECLS extern "C" {
#define SHK_END_DECLS }
#else
#define SHK_BEGIN_DECLS
#define SHK_END_DECLS
#endif

#define SHK_PRINTF(format_index, first_argument) \
  __attribute__((format(printf, format_index, first_argument)))

#define SHK_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define SHK_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SHK_MAX(a, b) ((a) > (b) ? (a) : (b))

#endif
