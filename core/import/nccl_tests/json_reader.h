/* The JSON that nccl-tests writes for -J. */
#ifndef CORE_IMPORT_NCCL_TESTS_JSON_READER_H
#define CORE_IMPORT_NCCL_TESTS_JSON_READER_H

#include "core/model/result.h"

SHK_BEGIN_DECLS

bool shk_nccl_json_is_one(const shk_value_t *document);

/* Fills an empty result. The environment variables that the document lists are not copied. */
shk_status_t shk_nccl_json_read(const char *name, const shk_value_t *document, shk_result_t *result,
                                shk_error_t *error);

SHK_END_DECLS

#endif
