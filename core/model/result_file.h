/* The reader and the writer of result.json. */
#ifndef CORE_MODEL_RESULT_FILE_H
#define CORE_MODEL_RESULT_FILE_H

#include "core/model/result.h"

SHK_BEGIN_DECLS

enum { SHK_SCHEMA = 1 };

/* Fills an empty result; free it after a failure too. Its hosts have labels but no nodes, and are
 * not checked: core/import does that when it merges results. */
shk_status_t shk_result_read(const shk_value_t *document, shk_result_t *result, shk_error_t *error);

/* The part of that which takes the tables, the metadata and the unknown members. */
void shk_result_read_rows(const shk_value_t *document, shk_result_t *result);

/* Reads a list of the rows of "merged". */
void shk_result_read_merged(const shk_value_t *list, shk_result_t *result);

/* It borrows from the result. */
shk_finding_row_t shk_finding_row(shk_pool_t *pool, const shk_result_t *result,
                                  const shk_finding_t *finding);

void shk_result_write(const shk_result_t *result, shk_text_t *out);

SHK_END_DECLS

#endif
