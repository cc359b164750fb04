/* The ranks of a run, as their coordinator sees them: waiting for them, giving them steps, and
 * knowing what became of those that are gone. Every wait here ends by itself. */
#ifndef CLI_COORDINATOR_RANKS_H
#define CLI_COORDINATOR_RANKS_H

#include "cli/launch/launch.h"
#include "cli/rank/steps.h"
#include "transport/control/server.h"

SHK_BEGIN_DECLS

typedef enum {
  SHK_RANK_AWAITED,
  SHK_RANK_IDLE,
  SHK_RANK_BUSY,
  SHK_RANK_GONE,
} shk_rank_state_t;

typedef enum {
  SHK_LOSS_RELEASED,      /* the coordinator let it go */
  SHK_LOSS_NOT_STARTED,   /* its node did not answer the launcher */
  SHK_LOSS_NOT_LAUNCHED,  /* for any other reason, which may lie with the coordinator */
  SHK_LOSS_NOT_CONNECTED, /* it runs, and cannot reach the control port */
  SHK_LOSS_NEVER_JOINED,  /* nothing was heard */
  SHK_LOSS_OTHER_VERSION, /* or another idea of how many ranks there are */
  SHK_LOSS_DISCONNECTED,
  SHK_LOSS_SILENT,
  SHK_LOSS_STUCK,
  SHK_LOSS_TERMINATED,
} shk_loss_t;

typedef struct {
  shk_rank_state_t state;
  uint32_t
      launch_rank; /* its rank in the present launch, which may be of fewer ranks than the first */
  char *node;      /* NULL until it has said hello */
  bool joined;
  uint64_t settings;
  uint64_t machine;
  uint64_t cpu_set;
  uint32_t cores;

  shk_step_kind_t step; /* the latest that it was given */
  int64_t sent_ns;
  uint32_t partner; /* in that step, if the phase has set it; else its own rank */
  uint64_t heartbeat;
  int64_t stall_ns;    /* how long the step in hand may go without a pulse */
  int64_t deadline_ns; /* when that will be */

  shk_loss_t loss;
  bool doubtful; /* MPI may have ended it, or held it, for the fault of another */
  int64_t gone_ns;
  char *reason;         /* for some absences, or NULL */
  const char *activity; /* the crew's at the time */
} shk_rank_t;

/* `reply` is NULL if the rank is gone. */
typedef void shk_reply_fn(void *context, uint32_t rank, const shk_reply_t *reply);

typedef struct {
  shk_server_t *server;
  shk_launch_t *launch; /* NULL unless we started the ranks */
  uint32_t size;
  shk_rank_t *entries;
  uint32_t launch_size;          /* ranks in the present launch */
  uint32_t *rank_of_launch_rank; /* for each of them */
  bool fragile;                  /* as with MPI, the loss of one rank ends the launch */
  bool broken;                   /* and that has happened */
  bool transport_open;           /* the transport is open, or opening */
  bool step_failed;              /* and some step has failed since */
  bool any_joined;               /* in the present launch */
  uint32_t awaited;
  uint32_t busy;
  int64_t timeout_ns;
  int64_t join_timeout_ns; /* the least patience with a rank that starts late */
  int64_t budget_ends_ns;  /* 0 for never */
  const char *activity;    /* what the run is doing, for the record of a loss */

  shk_reply_fn *on_reply;
  void *reply_context;
  int64_t changed_ns; /* when a rank last joined or was started */
  int64_t checked_ns;
} shk_ranks_t;

/* Opens the control port; `server` gives its place and token. Close the crew after a failure too.
 */
shk_status_t shk_ranks_open(shk_ranks_t *ranks, const shk_server_config_t *server,
                            int64_t timeout_ns, shk_error_t *error);

/* Ends the present launch, and awaits a new one of the ranks that are wanted: `server` counts only
 * them, and they keep their order. The rest are gone for good. */
shk_status_t shk_ranks_reopen(shk_ranks_t *ranks, const shk_server_config_t *server,
                              const bool *wanted, shk_error_t *error);

/* How long a rank may join after the last that did. */
int64_t shk_ranks_join_wait(const shk_ranks_t *ranks);

/* Waits until each rank has joined or been given up. */
void shk_ranks_wait_for_joins(shk_ranks_t *ranks);

/* Why the whole run must end, or NULL: a signal, or the end of the budget. */
const char *shk_ranks_reason_to_end(const shk_ranks_t *ranks);

/* Why a phase must stop, or NULL: those, or a broken launch. */
const char *shk_ranks_stop_reason(const shk_ranks_t *ranks);

bool shk_ranks_alive(const shk_ranks_t *ranks, uint32_t rank);

/* Gives a step to an idle rank; otherwise does nothing. The rank is given up as stuck when its main
 * thread shows no life for `stall_ns`. `codec` may be NULL. */
void shk_ranks_send(shk_ranks_t *ranks, uint32_t rank, shk_step_kind_t kind, shk_codec_fn *codec,
                    void *message, int64_t stall_ns);

/* Waits for all that were given a step, calling back once for each. If the run must stop, their
 * steps are cancelled, and those that do not answer soon are let go. */
void shk_ranks_gather(shk_ranks_t *ranks, shk_reply_fn *on_reply, void *context);

/* Asks a busy rank to give up its step. It still replies. */
void shk_ranks_cancel(shk_ranks_t *ranks, uint32_t rank);

/* Sends a rank away, with no blame. */
void shk_ranks_release(shk_ranks_t *ranks, uint32_t rank);

/* Gives up an awaited rank, whose node did not answer a launcher. */
void shk_ranks_not_started(shk_ranks_t *ranks, uint32_t rank, const char *reason);

/* Dismisses the ranks and ends the processes that we started. */
void shk_ranks_close(shk_ranks_t *ranks);

SHK_END_DECLS

#endif
