/* A format that `report` reads. Each line of a file is offered to the readers in turn, since a
 * job's output may hold several formats amid other text. */
#ifndef CORE_IMPORT_READER_H
#define CORE_IMPORT_READER_H

#include "core/import/import.h"

SHK_BEGIN_DECLS

/* The file that is being read. */
typedef struct {
  shk_import_t *importer;
  const shk_textfile_t *file; /* its name, and the number of the line */

  bool has_text;     /* an earlier line was not blank */
  size_t idle_lines; /* a reader resets it when it makes progress */
} shk_import_file_t;

typedef enum {
  SHK_CLAIM_NONE,
  SHK_CLAIM_LINE, /* the readers after this one do not get the line */
  SHK_CLAIM_FILE, /* no other reader gets any further line */
} shk_claim_t;

typedef struct {
  const char *what;  /* for "is not ..." */
  size_t state_size; /* the state starts as zeros */
  /* Only the last reader may modify the line. The caller adds the file and line to an error. */
  shk_status_t (*read_line)(void *state, shk_import_file_t *input, char *line, shk_claim_t *claim,
                            shk_error_t *error);
  /* After the last line, if it claimed any. An error names the file. */
  shk_status_t (*finish)(void *state, shk_import_file_t *input, shk_error_t *error);
  void (*release)(void *state);
} shk_reader_t;

extern const shk_reader_t shk_json_format;
extern const shk_reader_t shk_nccl_log_reader;
extern const shk_reader_t shk_pairs_format;

/* Takes over a result, to be merged with the rest. `status` is that of making it. An error names
 * the file. */
shk_status_t shk_import_file_add_result(shk_import_file_t *input, shk_status_t status,
                                        shk_result_t *result, shk_error_t *error);

SHK_END_DECLS

#endif
