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
  size_t figure_count;
  struct {
    uint8_t placement;
    uint8_t kind;
  } figures[SHK_NCCL_MOST_WORDS];
} shk_nccl_layout_t;

typedef enum { SHK_NCCL_NO_ROW, SHK_NCCL_PART_OF_A_ROW, SHK_NCCL_WHOLE_ROW } shk_nccl_fit_t;

/* Returns false, and changes nothing, if the words are not a table's header. */
bool shk_nccl_read_header(const shk_nccl_words_t *words, shk_nccl_layout_t *layout);

/* For a partial row, fills in the figures that were there. */
shk_nccl_fit_t shk_nccl_read_row(const shk_nccl_layout_t *layout, const shk_nccl_words_t *words,
                                 shk_nccl_row_t *row);

/* "N/A" is NaN. */
bool shk_nccl_read_figure(const char *word, double *figure);
bool shk_nccl_read_count(const char *word, uint64_t *count);

SHK_END_DECLS

#endif
