/* A format that `report` reads. Each line of a file is offered to the readers in turn, since a
 * job's output may hold several formats amid other text. */
#ifndef CORE_ARCHIVE_READER_H
#define CORE_ARCHIVE_READER_H

#include "core/archive/archive.h"

SHK_BEGIN_DECLS

/* One file on its way into an archive. */
typedef struct {
  shk_archive_t *archive;
  const shk_textfile_t *file; /* its name, and the number of the line */
  bool copy_only;             /* its pairs are not to be judged */
  bool has_text;              /* an earlier line was not blank */
  size_t idle_lines;          /* a reader that gets anywhere sets it to 0 */
} shk_intake_t;

typedef enum {
  SHK_CLAIM_NONE,
  SHK_CLAIM_LINE, /* the readers after this one do not get the line */
  SHK_CLAIM_FILE, /* no other reader gets any further line */
} shk_claim_t;

typedef struct {
  const char *what;  /* for "is not ..." */
  size_t state_size; /* the state starts as zeros */
  /* May change the line only if no reader comes after. The caller says where an error is. */
  shk_status_t (*read_line)(void *state, shk_intake_t *intake, char *line, shk_claim_t *claim,
                            shk_error_t *error);
  /* After the last line, if it claimed any. An error names the file. */
  shk_status_t (*finish)(void *state, shk_intake_t *intake, shk_error_t *error);
  void (*release)(void *state);
} shk_reader_t;

/* Takes over a document in the shape of result.json, to be merged with the rest. An error names
 * the file. */
shk_status_t shk_intake_add_result(shk_intake_t *intake, json_t *result, shk_error_t *error);

/* Records that the file has pairs to be judged, even if it has no rows. */
shk_status_t shk_intake_add_pairs(shk_intake_t *intake, shk_error_t *error);

/* Makes a note of the file's name and these words. */
shk_status_t shk_intake_remark(shk_intake_t *intake, const char *words, shk_error_t *error);

SHK_END_DECLS

#endif
