/* A file that begins with '{': a result.json, or the JSON of nccl-tests. */
#ifndef CORE_IMPORT_JSON_FORMAT_H
#define CORE_IMPORT_JSON_FORMAT_H

#include "core/import/reader.h"

SHK_BEGIN_DECLS

extern const shk_reader_t shk_json_format;

SHK_END_DECLS

#endif
