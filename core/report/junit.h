/* A result as JUnit XML, for Jenkins, GitLab and the like. */
#ifndef CORE_REPORT_JUNIT_H
#define CORE_REPORT_JUNIT_H

#include "core/report/result.h"

SHK_BEGIN_DECLS

/* Appends the document. Its first case is the verdict, so only a pass leaves it free of failures
 * and errors. */
void shk_report_junit(const shk_result_t *result, shk_text_t *out);

SHK_END_DECLS

#endif
