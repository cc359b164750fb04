/* Which of a node's accelerators another process is using. Only NVIDIA's driver is asked. */
#ifndef CLI_SUITE_BUSY_H
#define CLI_SUITE_BUSY_H

#include "cli/suite/accelerators.h"
#include "gpu/runner/runner.h"

SHK_BEGIN_DECLS

/* Sets them aside, as of now. It asks in child processes, each with a deadline. Without NVML all
 * are taken to be idle; so they are if the driver fails or hangs, which is then the status. */
shk_status_t shk_accelerators_find_busy(const shk_runner_t *runner, const char *root,
                                        shk_accelerators_t *accelerators, shk_error_t *error);

SHK_END_DECLS

#endif
