/* The cases in JUnit XML, as pytest, GoogleTest, CTest and Surefire write it. */
#ifndef CLI_CHECKS_SUITE_RUNNER_JUNIT_H
#define CLI_CHECKS_SUITE_RUNNER_JUNIT_H

#include "core/base/status.h"

SHK_BEGIN_DECLS

enum { SHK_MAX_JUNIT_BYTES = 128 << 20, SHK_MAX_JUNIT_CASES = 200000 };

/* In order of increasing severity. */
typedef enum { SHK_CASE_SKIPPED, SHK_CASE_PASS, SHK_CASE_FLAKY, SHK_CASE_FAIL } shk_case_status_t;

enum { SHK_CASE_STATUS_COUNT = SHK_CASE_FAIL + 1 };

/* Longer texts are cut. */
typedef struct {
  char name[512];
  char class_name[256];
  char message[512];
  shk_case_status_t status;
  int64_t duration_ns;
} shk_test_case_t;

typedef void shk_case_fn(void *context, const shk_test_case_t *item);

/* Both call back for each case, up to the place of any error. A document that declares entities is
 * refused, and nothing outside it is ever read. */
shk_status_t shk_junit_parse(const char *bytes, size_t size, shk_case_fn *visit, void *context,
                             shk_error_t *error);
shk_status_t shk_junit_read(const char *path, shk_case_fn *visit, void *context,
                            shk_error_t *error);

SHK_END_DECLS

#endif
