/* The output of nccl-tests, from 2017 on, amid anything else. Each test in it becomes a result. */
#ifndef CORE_ARCHIVE_NCCL_TESTS_LOG_READER_H
#define CORE_ARCHIVE_NCCL_TESTS_LOG_READER_H

#include "core/archive/reader.h"

SHK_BEGIN_DECLS

extern const shk_reader_t shk_nccl_log_reader;

SHK_END_DECLS

#endif
