/* From what went wrong in a session to findings: first by pairs, then by bisection. */
#ifndef CLI_CHECKS_COLL_ISOLATE_H
#define CLI_CHECKS_COLL_ISOLATE_H

#include "cli/checks/coll/session.h"

SHK_BEGIN_DECLS

typedef void shk_coll_mode_fn(shk_session_t *session, void *context);

/* Does the work on a rail, and follows up whatever goes wrong. Wrong data always ends as a finding.
 * After a stall with a culprit, the work is done again without it; one with none gives up the
 * check. */
void shk_coll_run_and_isolate(shk_run_t *run, shk_check_t *check, uint32_t rail,
                              shk_coll_mode_fn *mode, void *context);

SHK_END_DECLS

#endif
