/* What one process printed of one test. */
#ifndef CORE_IMPORT_NCCL_TESTS_STREAM_H
#define CORE_IMPORT_NCCL_TESTS_STREAM_H

#include "core/import/nccl_tests/table.h"

SHK_BEGIN_DECLS

/* The parts of a test's output, in their order. */
typedef enum {
  SHK_NCCL_NO_PART,
  SHK_NCCL_BANNER,
  SHK_NCCL_TITLE,
  SHK_NCCL_SETUP,
  SHK_NCCL_DEVICES,
  SHK_NCCL_RANK,
  SHK_NCCL_HEADER,
  SHK_NCCL_TOTAL,
} shk_nccl_part_t;

/* Start from {0}. */
typedef struct {
  shk_nccl_test_t test;
  shk_nccl_part_t reached;
  shk_nccl_layout_t layout;
  shk_nccl_open_row_t open_row;
  bool has_open_row;
  bool is_ours; /* shakedown printed it */
} shk_nccl_stream_t;

/* Which part of a test's output the line is, if it is certainly from nccl-tests. */
shk_nccl_part_t shk_nccl_recognise_part(const shk_nccl_words_t *words);

/* `text` is the line without its prefix, and the words are of that. *used tells whether the line
 * meant anything. */
shk_status_t shk_nccl_stream_read(shk_nccl_stream_t *stream, const char *text,
                                  const shk_nccl_words_t *words, bool *used, shk_error_t *error);

/* Call after the stream's last line. */
void shk_nccl_stream_end(shk_nccl_stream_t *stream);
void shk_nccl_stream_free(shk_nccl_stream_t *stream);

SHK_END_DECLS

#endif
