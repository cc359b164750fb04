/* Builds the command line and the environment for each kind of launcher. */
#ifndef CLI_LAUNCH_COMMAND_H
#define CLI_LAUNCH_COMMAND_H

#include "cli/launch/launch_env.h"
#include "cli/launch/placement.h"
#include "cli/process/process.h"
#include "cli/process/words.h"
#include "core/base/text.h"

SHK_BEGIN_DECLS

typedef enum {
  SHK_LAUNCHER_LOCAL,
  SHK_LAUNCHER_SSH,
  SHK_LAUNCHER_SRUN,
  SHK_LAUNCHER_OPENMPI,
  SHK_LAUNCHER_MPICH,
  SHK_LAUNCHER_INTEL,
} shk_launcher_t;

typedef struct {
  shk_launcher_t kind;
  const char *launcher; /* its path; unused for local ranks */
  const char *program;  /* the path of shakedown */
  const shk_placement_t *placement;
  const char *contact;
  const char *host_file;    /* where the launcher can read what shk_command_host_file() gave */
  shk_words_t step_options; /* in a Slurm job: what shk_slurm_step_options() gave */
  bool for_mpi;
  shk_env_t env;
  bool for_staging; /* steps request no GRES, and get the launcher's standard input */
} shk_launch_plan_t;

/* Some of the placement's hosts, whose step options are equal. */
typedef struct {
  const uint32_t *indexes;
  uint32_t count;
} shk_host_set_t;

typedef struct {
  shk_words_t arguments;
  shk_words_t environment;
  shk_text_t input;
} shk_launch_command_t;

/* Tells the kinds of mpirun apart by the answer to --version. False for an unknown one. */
bool shk_launcher_of_mpirun(const char *version, shk_launcher_t *out);

/* Appends the host file for the one launcher process that starts all the ranks. */
void shk_command_host_file(shk_launcher_t kind, const shk_placement_t *placement, shk_text_t *out);

/* The span is one rank for local and ssh, and all ranks for mpirun and srun. Free the command after
 * a failure too. */
shk_status_t shk_command_for_ranks(const shk_launch_plan_t *plan, shk_rank_span_t span,
                                   shk_launch_command_t *out, shk_error_t *error);

/* An srun step for the ranks of these hosts. */
shk_status_t shk_command_for_step(const shk_launch_plan_t *plan, shk_host_set_t hosts,
                                  shk_launch_command_t *out, shk_error_t *error);

/* Runs `words`, which end with NULL, once on each host: through srun, or for one host, ssh. */
shk_status_t shk_command_for_hosts(const shk_launch_plan_t *plan, shk_host_set_t hosts,
                                   const char *const *words, shk_launch_command_t *out,
                                   shk_error_t *error);

/* True for local and ssh, where each launcher process runs one rank. */
bool shk_launcher_runs_one_rank(shk_launcher_t kind);

/* Starts a launcher that ends when we do. */
shk_status_t shk_command_start(const shk_launch_plan_t *plan, const shk_launch_command_t *command,
                               shk_process_t *process, shk_error_t *error);

void shk_command_free(shk_launch_command_t *command);

SHK_END_DECLS

#endif
