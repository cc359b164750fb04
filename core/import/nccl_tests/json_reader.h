/* The JSON that nccl-tests writes for -J. */
#ifndef CORE_IMPORT_NCCL_TESTS_JSON_READER_H
#define CORE_IMPORT_NCCL_TESTS_JSON_READER_H

#include "core/report/result.h"

SHK_BEGIN_DECLS

bool shk_nccl_json_is_one(const json_t *document);

/* Converts the document to the format of result.json; the caller releases that. The environment
 * variables that the document lists are not copied. */
shk_status_t shk_nccl_json_convert(const char *name, const json_t *document, json_t **result,
                                   shk_error_t *error);

SHK_END_DECLS

#endif
