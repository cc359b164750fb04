/* The table that nccl-tests prints. Its columns vary by version, and are read from its header. */
#ifndef CORE_IMPORT_NCCL_TESTS_TABLE_H
#define CORE_IMPORT_NCCL_TESTS_TABLE_H

#include "core/import/nccl_tests/line.h"
#include "core/import/nccl_tests/test.h"

SHK_BEGIN_DECLS

/* Start from {0}, which is no table. */
typedef struct {
  bool has_root;
  double us_per_unit;
  double gigabytes_per_unit;
  size_t figure_count; /* up to the last that we keep */
  struct {
    uint8_t placement;
    uint8_t kind;
  } figures[SHK_NCCL_MOST_WORDS];
} shk_nccl_layout_t;

/* The program prints a row in pieces as it measures, and other output may come between them. */
typedef struct {
  shk_nccl_row_t row;
  size_t figure_count; /* so far */
} shk_nccl_open_row_t;

/* Returns false, and changes nothing, if the words are not a table's header. */
bool shk_nccl_read_header(const shk_nccl_words_t *words, shk_nccl_layout_t *layout);

/* The same for the line of units below the header. */
bool shk_nccl_read_units(const shk_nccl_words_t *words, shk_nccl_layout_t *layout);

/* These return false, and change nothing, if the words do not begin a row, or do not continue it.
 */
bool shk_nccl_begin_row(const shk_nccl_layout_t *layout, const shk_nccl_words_t *words,
                        shk_nccl_open_row_t *open);
bool shk_nccl_continue_row(const shk_nccl_layout_t *layout, const shk_nccl_words_t *words,
                           shk_nccl_open_row_t *open);

/* "N/A" is NaN. */
bool shk_nccl_read_figure(const char *word, double *figure);
bool shk_nccl_read_count(const char *word, uint64_t *count);

SHK_END_DECLS

#endif
