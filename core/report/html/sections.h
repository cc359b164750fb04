/* The parts of the page that need no script. One that has nothing to show appends nothing. */
#ifndef CORE_REPORT_HTML_SECTIONS_H
#define CORE_REPORT_HTML_SECTIONS_H

#include "core/model/result.h"
#include "core/report/html/markup.h"

SHK_BEGIN_DECLS

void shk_html_verdict(const shk_result_t *result, shk_text_t *out);
void shk_html_findings(const shk_result_t *result, shk_text_t *out);
void shk_html_baseline(const shk_result_t *result, shk_text_t *out);
void shk_html_checks(const shk_result_t *result, shk_text_t *out);
void shk_html_tests(const shk_result_t *result, shk_text_t *out);
void shk_html_inventory(const shk_result_t *result, shk_text_t *out);
void shk_html_skipped(const shk_result_t *result, shk_text_t *out);
void shk_html_notes(const shk_result_t *result, shk_text_t *out);
void shk_html_repeat(const shk_result_t *result, shk_text_t *out);

SHK_END_DECLS

#endif
