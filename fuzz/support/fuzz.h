/* What every fuzz target includes. */
#ifndef FUZZ_SUPPORT_FUZZ_H
#define FUZZ_SUPPORT_FUZZ_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each target defines this and returns 0. `data` is not terminated. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#ifdef __cplusplus
}
#endif

/* States a property. Unlike assert(), it holds in every build mode. */
#define FUZZ_REQUIRE(condition)                                                                \
  do {                                                                                         \
    if (!(condition)) {                                                                        \
      (void)fprintf(stderr, "%s:%d: property violated: %s\n", __FILE__, __LINE__, #condition); \
      abort();                                                                                 \
    }                                                                                          \
  } while (0)

#endif
