/* Collectives on one rail: has the ranks of a lineup form groups and run trials, and remembers what
 * went wrong. It judges nothing. */
#ifndef CLI_CHECKS_COLL_SESSION_H
#define CLI_CHECKS_COLL_SESSION_H

#include "cli/checks/coll/trial.h"
#include "cli/coordinator/network/network.h"

SHK_BEGIN_DECLS

/* The first of its kind. */
typedef struct {
  bool seen;
  shk_trial_t trial;
  char what[SHK_ERROR_SIZE];
} shk_coll_failure_t;

/* A bandwidth or a time that fell short. */
typedef struct {
  bool seen;
  bool is_fault;         /* whatever pairs may show, since the user set the threshold */
  shk_finding_t finding; /* to make if they show nothing; the hosts of a cluster are filled in */
  uint32_t hosts[2];     /* of a node or a link */
} shk_shortfall_t;

typedef struct {
  shk_run_t *run;
  shk_check_t *check;
  uint32_t rail;    /* of the network */
  uint64_t *colors; /* one for each rank, for the next lineup */
  bool *took_part;  /* for each rank, whether it has been in a lineup */
  uint64_t started; /* seconds since 1970 */

  shk_coll_failure_t wrong;
  shk_coll_failure_t stall; /* a rank was lost, or a transfer failed or timed out */
  shk_shortfall_t shortfall;
} shk_session_t;

void shk_session_open(shk_session_t *session, shk_run_t *run, shk_check_t *check, uint32_t rail);
void shk_session_close(shk_session_t *session);

const char *shk_session_rail(const shk_session_t *session);

/* Whether the rank is there, has the rail, and is on a host that no finding has touched. */
bool shk_session_can_use(const shk_session_t *session, uint32_t rank);
uint32_t shk_session_usable_hosts(const shk_session_t *session);

/* Each of these two returns false if the work cannot go on: `stall` is then seen, or the check has
 * been given up. The first makes the lineup from `colors`, if its ranks may pin the memory for
 * `first`; free it either way. The second leaves each player's result in the lineup, and wrong data
 * does not stop it. */
bool shk_session_form(shk_session_t *session, const shk_trial_t *first, shk_comm_split_t *split);
bool shk_session_measure(shk_session_t *session, shk_comm_split_t *split, const shk_trial_t *trial);

/* shk_session_form() for a split that is made already, without the check of its memory. */
bool shk_session_connect(shk_session_t *session, shk_comm_split_t *split);

SHK_END_DECLS

#endif
