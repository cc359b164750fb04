/* Where the ranks of a run are, and who starts them. */
#ifndef CLI_LAUNCH_PLACEMENT_H
#define CLI_LAUNCH_PLACEMENT_H

#include "cli/settings/settings.h"
#include "core/base/environment.h"
#include "core/base/limits.h"
#include "core/base/status.h"
#include "core/config/hostlist.h"

SHK_BEGIN_DECLS

typedef enum {
  SHK_PLACEMENT_LOCAL,  /* we start the ranks, on this machine */
  SHK_PLACEMENT_HOSTS,  /* we start them on `hosts` */
  SHK_PLACEMENT_JOINED, /* somebody else has started them, and this process is one */
} shk_placement_kind_t;

typedef struct {
  shk_placement_kind_t kind;
  /* Ours: "local", "ssh", "srun" or "mpirun". Joined: "openmpi", "hydra", "pals", "jsrun", "flux",
   * "torchrun", "srun", or "manual" where SHAKEDOWN_COORDINATOR is set. Never freed. */
  const char *launcher;
  /* After --exclude; this node alone for local ranks. When we launch, rank r runs on host
   * r / ranks_per_node. When joined: NULL if unknown, and in no order that ranks follow. */
  shk_hostlist_t *hosts;
  uint32_t ranks;
  uint32_t ranks_per_node;            /* joined: those on this node, or 0 if unknown */
  uint32_t rank;                      /* this process's first, if joined */
  uint32_t ranks_per_process;         /* if joined: how many each launched process stands for */
  bool single_host;                   /* all ranks are known to be on this machine */
  bool has_join_timeout;              /* the user has said how long a node may take to start */
  bool for_mpi;                       /* the ranks will call MPI_Init */
  char node_name[SHK_HOST_NAME_SIZE]; /* SHAKEDOWN_NODE_NAME, else the host name */
  char note[SHK_ERROR_SIZE]; /* worth telling the user, as when --exclude matched nothing; or "" */
} shk_placement_t;

/* Takes the first of: --local, or a prolog or epilog; --hosts; the ranks that a launcher started;
 * the scheduler's allocation; this machine. Starts nothing and resolves no name. Options that
 * contradict each other, and junk in a variable, are SHK_ERR_INVALID. A failure leaves nothing to
 * free, and freeing it is harmless. */
shk_status_t shk_placement_resolve(const shk_where_t *where, const char *transport, shk_env_t env,
                                   shk_placement_t *placement, shk_error_t *error);
void shk_placement_free(shk_placement_t *placement);

SHK_END_DECLS

#endif
