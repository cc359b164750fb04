/* Detects, from the environment, the launcher that started this process and the scheduler's
 * allocation. */
#ifndef CLI_LAUNCH_DETECT_H
#define CLI_LAUNCH_DETECT_H

#include "core/base/environment.h"
#include "core/base/status.h"
#include "core/config/hostlist.h"

SHK_BEGIN_DECLS

/* An outer launch is one that the user started, as in `srun shakedown ...`: this process is one of
 * its ranks. */
typedef struct {
  const char *launcher;       /* NULL outside such a launch */
  const char *rank_variable;  /* for messages */
  const char *hosts_variable; /* holds the launch's hostlist, or NULL */
  uint32_t rank;
  uint32_t ranks;       /* 0 if the launcher does not say */
  uint32_t local_ranks; /* likewise */
} shk_outer_launch_t;

/* Finds the innermost launcher, since launchers nest and their variables are inherited. */
shk_status_t shk_outer_launch_detect(shk_env_t env, shk_outer_launch_t *out, shk_error_t *error);

/* The hosts of the Slurm, PBS or LSF job around this process; *out is NULL outside one. */
shk_status_t shk_allocation_hosts(shk_env_t env, shk_hostlist_t **out, shk_error_t *error);

/* The hosts of one component of a heterogeneous Slurm job; *out is NULL if there is no such. */
shk_status_t shk_het_group_hosts(shk_env_t env, uint32_t group, shk_hostlist_t **out,
                                 shk_error_t *error);

/* The hostlist in a variable; *out is NULL if that is not set. */
shk_status_t shk_env_hostlist(shk_env_t env, const char *name, shk_hostlist_t **out,
                              shk_error_t *error);

/* The whole number in a variable. *out is left alone if that is not set, or `name` is NULL. */
shk_status_t shk_env_count(shk_env_t env, const char *name, uint32_t least, uint32_t most,
                           uint32_t *out, shk_error_t *error);

bool shk_in_slurm_job(shk_env_t env);
bool shk_in_prolog_or_epilog(shk_env_t env);

/* SHAKEDOWN_NODE_NAME, else the host name. `name` has room for SHK_HOST_NAME_SIZE. */
shk_status_t shk_node_name(shk_env_t env, char *name, shk_error_t *error);

SHK_END_DECLS

#endif
