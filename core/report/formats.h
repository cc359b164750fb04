/* The writers of a result, one for each --format. Each appends to the text. */
#ifndef CORE_REPORT_FORMATS_H
#define CORE_REPORT_FORMATS_H

#include "core/model/result.h"
#include "core/report/format_table.h"

SHK_BEGIN_DECLS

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

/* The files of a merge, as "monday, tuesday". A run is named by its folder, and a long list is
 * shortened. */
void shk_report_files(const shk_texts_t *files, shk_text_t *out);

/* The terminal's lines for the "baseline" section, if there is one. */
void shk_report_changes(const shk_result_t *result, shk_text_t *out);

/* Where a finding's part is cabled, as "leaf sw3, port 17". Appends nothing if that is not known.
 */
void shk_report_place(const shk_finding_t *finding, shk_text_t *out);

SHK_END_DECLS

#endif
