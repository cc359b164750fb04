/* Reads the output of nccl-tests, from 2017 on, mixed with any other text. Each test in it becomes
 * a result. */
#ifndef CORE_IMPORT_NCCL_TESTS_LOG_READER_H
#define CORE_IMPORT_NCCL_TESTS_LOG_READER_H

#include "core/import/reader.h"

SHK_BEGIN_DECLS

extern const shk_reader_t shk_nccl_log_reader;

SHK_END_DECLS

#endif
