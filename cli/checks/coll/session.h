/* Runs collectives on one rail: connects the groups of a split, runs trials on them, and records
 * what went wrong. It adds no finding. */
#ifndef CLI_CHECKS_COLL_SESSION_H
#define CLI_CHECKS_COLL_SESSION_H

#include "cli/checks/coll/trial.h"
#include "cli/coordinator/network/network.h"

SHK_BEGIN_DECLS

/* The first failure of one kind. */
typedef struct {
  bool seen;
  shk_trial_t trial;
  char what[SHK_ERROR_SIZE];
} shk_coll_failure_t;

/* A bandwidth or a time that fell short. */
typedef struct {
  bool seen;
  bool is_fault; /* even if pair tests show nothing, since the user set the threshold */
  shk_finding_t
      finding;       /* to add if pair tests show nothing; a cluster's hosts are filled in later */
  uint32_t hosts[2]; /* of a node or a link */
} shk_shortfall_t;

typedef struct {
  shk_run_t *run;
  shk_check_t *check;
  uint32_t rail;    /* of the network */
  uint64_t *colors; /* one for each rank, for the next split */
  bool *took_part;  /* for each rank, whether it has been in a group */
  uint64_t started; /* seconds since 1970 */

  shk_coll_failure_t wrong;
  shk_coll_failure_t stall; /* a rank was lost, or a transfer failed or timed out */
  shk_shortfall_t shortfall;
} shk_session_t;

void shk_session_open(shk_session_t *session, shk_run_t *run, shk_check_t *check, uint32_t rail);
void shk_session_close(shk_session_t *session);

const char *shk_session_rail(const shk_session_t *session);

/* Whether the rank is alive, has the rail, and is on a host with no finding. */
bool shk_session_can_use(const shk_session_t *session, uint32_t rank);
uint32_t shk_session_usable_hosts(const shk_session_t *session);

/* Both return false if the session cannot go on: either `stall` is seen, or the check is
 * incomplete.
 *
 * shk_session_form() splits the ranks by `colors` and connects them, if they may pin the memory for
 * `first`; free the split either way. shk_session_measure() leaves each member's result in the
 * split, and wrong data does not stop it. */
bool shk_session_form(shk_session_t *session, const shk_trial_t *first, shk_comm_split_t *split);
bool shk_session_measure(shk_session_t *session, shk_comm_split_t *split, const shk_trial_t *trial);

/* shk_session_form() for a split that is made already, without the check of its memory. */
bool shk_session_connect(shk_session_t *session, shk_comm_split_t *split);

SHK_END_DECLS

#endif
