/* A CSV of pairs, or ringpingpong's table. This reader modifies the lines that it is given. */
#ifndef CORE_IMPORT_PAIRS_FORMAT_H
#define CORE_IMPORT_PAIRS_FORMAT_H

#include "core/import/reader.h"

SHK_BEGIN_DECLS

extern const shk_reader_t shk_pairs_format;

SHK_END_DECLS

#endif
