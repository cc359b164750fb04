/* Isolates the cause of a failed or slow collective: first by pair tests, then by bisection. */
#ifndef CLI_CHECKS_COLL_ISOLATE_H
#define CLI_CHECKS_COLL_ISOLATE_H

#include "cli/checks/coll/session.h"

SHK_BEGIN_DECLS

typedef void shk_coll_mode_fn(shk_session_t *session, void *context);

/* Runs the mode on a rail, and isolates whatever goes wrong. Wrong data always ends as a finding.
 * If a stall is traced to a host, the mode runs again without it; if not, the check is
 * incomplete. */
void shk_coll_run_and_isolate(shk_run_t *run, shk_check_t *check, uint32_t rail,
                              shk_coll_mode_fn *mode, void *context);

SHK_END_DECLS

#endif
