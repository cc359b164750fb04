/* Output compatible with nccl-tests and hccl_demo: the terminal's table in the chosen style, the
 * file of -J, and the result CSV. */
#ifndef CLI_CHECKS_COLL_COMPAT_OUTPUT_H
#define CLI_CHECKS_COLL_COMPAT_OUTPUT_H

#include "cli/checks/coll/session.h"
#include "core/report/nccl_json.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_session_t *session;
  const shk_sweep_t *sweep;
  const shk_comm_split_t *split;
  char program[48];
  char transport[SHK_ERROR_SIZE];
  shk_nccl_setup_t setup;
  shk_nccl_document_t document; /* for -J */
  shk_text_t summary;           /* hccl_demo's figures, which come last */
  uint64_t output_bytes;
  uint64_t checked_bytes;
} shk_compat_output_t;

/* What carries the data, for the head of a table. */
void shk_compat_output_describe_transport(const shk_session_t *session, char *text, size_t size);

/* Call after shk_session_connect(). `compat` must stay at the same address. */
void shk_compat_output_open(shk_compat_output_t *compat, shk_session_t *session,
                            const shk_sweep_t *sweep, const shk_comm_split_t *split);

/* Call after an out-of-place trial, while the members still hold its results. The row is the first
 * group's. False, with the check marked incomplete, if a file cannot be written. */
bool shk_compat_output_add_members(shk_compat_output_t *compat, const shk_trial_t *trial,
                                   const shk_coll_row_t *row);

/* For the first group's rows only. One that is not kept is left out of the file of -J. */
void shk_compat_output_add_row(shk_compat_output_t *compat, const shk_coll_row_t *row,
                               bool is_kept);
void shk_compat_output_add_skip(shk_compat_output_t *compat, const shk_trial_t *trial);

/* Prints the table so far, and forgets it. False, with the check marked incomplete, if it cannot.
 */
bool shk_compat_output_flush(shk_compat_output_t *compat, bool ends_cycle);

/* A run that was cut short gets no trailer, which parsers would take for a pass. */
void shk_compat_output_close(shk_compat_output_t *compat, const shk_nccl_totals_t *totals,
                             bool finished);

SHK_END_DECLS

#endif
