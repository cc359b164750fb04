/* A finding's retest is offered for pasting into a shell, and a saved file may be a stranger's. */
#ifndef CLI_COORDINATOR_SAVED_RETESTS_H
#define CLI_COORDINATOR_SAVED_RETESTS_H

#include "core/model/result.h"

SHK_BEGIN_DECLS

/* Takes from a result that was read each retest that is not one command of ours, and notes it. */
void shk_saved_retests_check(shk_result_t *result);

SHK_END_DECLS

#endif
