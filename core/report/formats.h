/* The writers of a result, one for each --format. Each appends to the text. */
#ifndef CORE_REPORT_FORMATS_H
#define CORE_REPORT_FORMATS_H

#include "core/report/format_table.h"
#include "core/report/result.h"

SHK_BEGIN_DECLS

enum { SHK_SCHEMA = 1 };

typedef void shk_format_fn(const shk_result_t *result, shk_text_t *out);

#define SHK_FORMAT_DECLARATION(id, name, writer) shk_format_fn writer;
SHK_FORMATS(SHK_FORMAT_DECLARATION)

/* Calls that format's writer. */
void shk_report(shk_format_t format, const shk_result_t *result, shk_text_t *out);

/* The verdict, such as "FAIL: 2 faults in 64 nodes", with no newline. */
void shk_report_verdict(const shk_result_t *result, shk_text_t *out);

/* A finding's subject, such as "node06 mlx5_2", without the last `domain` characters of each node's
 * name. */
void shk_report_subject(const shk_result_t *result, const shk_finding_t *finding, size_t domain,
                        shk_text_t *out);

/* A new row of result.json's "findings", or NULL. */
json_t *shk_finding_json(const shk_result_t *result, const shk_finding_t *finding);

/* The terminal's lines for the "baseline" section, if there is one. */
void shk_report_changes(const shk_result_t *result, shk_text_t *out);

/* Appends any value, indented and with a final newline. NULL counts as a failed allocation. */
void shk_json_append(const json_t *value, shk_text_t *out);

SHK_END_DECLS

#endif
