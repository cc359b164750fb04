/* A trial is one collective at one size, run by every group of a split. This makes each rank's
 * request, and turns the replies into rows. */
#ifndef CLI_CHECKS_COLL_TRIAL_H
#define CLI_CHECKS_COLL_TRIAL_H

#include "cli/checks/coll/split.h"
#include "core/config/quote.h"
#include "core/report/coll_row.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_coll_request_t request; /* without the count and the routes */
  uint64_t size;
  bool size_is_input;
  const char *data_folder; /* for hccl_demo's data files, or NULL */
} shk_trial_t;

/* A count of 0 means that the member's group has nothing to send. */
shk_coll_request_t shk_trial_request(const shk_trial_t *trial, const shk_comm_split_t *split,
                                     const shk_comm_member_t *member);

/* "all_reduce of 1 MiB (float, sum)". */
shk_phrase_t shk_trial_phrase(const shk_trial_t *trial);

/* The seconds of one operation, on the member's own clock. Above 0. */
double shk_comm_member_seconds(const shk_comm_member_t *member);

/* A group's row, without its rail and its figures. */
shk_coll_row_t shk_trial_row(const shk_trial_t *trial, const shk_comm_split_t *split,
                             uint32_t group);

/* Adds the figures of the trial that has just ended, as out of place or in place. */
void shk_trial_add_figures(const shk_trial_t *trial, const shk_comm_group_t *group,
                           shk_average_t average, shk_coll_row_t *row);

SHK_END_DECLS

#endif
