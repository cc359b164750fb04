/* Lets the program stand in for hccl_demo and nccl-tests: their program names, and their ways to
 * set the number of ranks. */
#ifndef CLI_SETTINGS_DROP_IN_H
#define CLI_SETTINGS_DROP_IN_H

#include "cli/settings/settings.h"

SHK_BEGIN_DECLS

enum { SHK_MOST_IMPLIED_ARGUMENTS = 3 };

/* The arguments that a program's name stands for, as "coll --style=nccl-tests all_reduce_perf" for
 * "bin/all_reduce_perf". They may point into `program`. Returns how many; 0 for any other name. */
int shk_drop_in_arguments(const char *program, const char *implied[SHK_MOST_IMPLIED_ARGUMENTS]);

/* Changes `where` and `transport` by -g, -t, --mpi, HCCL_COMM_ID, HCCL_RANK and HCCL_NRANKS.
 * `launched` is how many ranks somebody else's launcher has started, or 0. */
shk_status_t shk_drop_in_apply(shk_settings_t *settings, shk_env_t env, uint32_t launched,
                               shk_error_t *error);

SHK_END_DECLS

#endif
