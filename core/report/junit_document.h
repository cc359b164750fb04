/* Writes JUnit XML, a case at a time. It keeps the counts, and makes the cases' names unique. */
#ifndef CORE_REPORT_JUNIT_DOCUMENT_H
#define CORE_REPORT_JUNIT_DOCUMENT_H

#include "core/model/pool.h"

SHK_BEGIN_DECLS

typedef enum {
  SHK_JUNIT_PASS,
  SHK_JUNIT_FAILURE,
  SHK_JUNIT_ERROR,
  SHK_JUNIT_SKIPPED,
  SHK_JUNIT_FLAKY,
} shk_junit_outcome_t;

/* The texts may hold any bytes. Those after the name may be NULL. */
typedef struct {
  const char *class_name;
  const char *name;
  double seconds;
  shk_junit_outcome_t outcome;
  const char *type;
  const char *message;
  const char *details;
  const char *output;
} shk_junit_case_t;

typedef struct {
  shk_text_t text;
  size_t cases;
  size_t counts[SHK_JUNIT_FLAKY + 1];
  double seconds;
} shk_junit_part_t;

/* Start from {0}. */
typedef struct {
  shk_junit_part_t suite; /* the open one */
  shk_junit_part_t closed;
  shk_pool_t pool;
  SHK_DICT(size_t) names; /* how often each has been used */
} shk_junit_t;

/* A name that its class already has gets " (2)" and so on, since GitLab would keep only one. */
void shk_junit_add(shk_junit_t *junit, const shk_junit_case_t *entry);

/* Makes a suite of the cases since the last one, if there are any. */
void shk_junit_close_suite(shk_junit_t *junit, const char *name);

/* Appends the document, and frees it. */
void shk_junit_finish(shk_junit_t *junit, double seconds, shk_text_t *out);

SHK_END_DECLS

#endif
