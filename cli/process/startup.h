/* Fits the process to its resource limits, where it can work under them. */
#ifndef CLI_PROCESS_STARTUP_H
#define CLI_PROCESS_STARTUP_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* Calls `program`, on a stack of our own if ulimit -s is too small, and returns what it does. */
int shk_run_within_limits(int (*program)(int argc, char **argv), int argc, char **argv);

SHK_END_DECLS

#endif
