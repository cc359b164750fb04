/* A CSV of pairs, or ringpingpong's table. It changes the lines that it is offered. */
#ifndef CORE_ARCHIVE_READER_OF_PAIRS_H
#define CORE_ARCHIVE_READER_OF_PAIRS_H

#include "core/archive/reader.h"

SHK_BEGIN_DECLS

extern const shk_reader_t shk_reader_of_pairs;

SHK_END_DECLS

#endif
