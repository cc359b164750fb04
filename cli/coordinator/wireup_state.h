/* What the coordinator keeps about starting and restarting the ranks. Phases cannot see it. */
#ifndef CLI_COORDINATOR_WIREUP_STATE_H
#define CLI_COORDINATOR_WIREUP_STATE_H

#include <sys/types.h>

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* Start from {0}. */
typedef struct shk_wireup {
  shk_contact_t contact;
  pid_t own_rank;              /* in an outer launch, the child that is rank 0 */
  struct shk_staging *staging; /* NULL without --stage */
  shk_placement_t relaunched;  /* of the current launch, if that is not the first */

  /* After MPI has lost a rank, this phase looks for the cause without MPI. It may be NULL. If no
   * cause is found, the suspect host is blamed with the message in `suspicion`, unless that is "".
   */
  const shk_phase_t *fallback_phase;
  uint32_t suspect;
  shk_error_t suspicion;
} shk_wireup_t;

SHK_END_DECLS

#endif
