/* A file that begins with '{': a result.json, or the JSON of nccl-tests. */
#ifndef CORE_ARCHIVE_READER_OF_JSON_H
#define CORE_ARCHIVE_READER_OF_JSON_H

#include "core/archive/reader.h"

SHK_BEGIN_DECLS

extern const shk_reader_t shk_reader_of_json;

SHK_END_DECLS

#endif
