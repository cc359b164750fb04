/* A rank's main loop: connect to the coordinator, run the steps that it sends, and exit. */
#ifndef CLI_RANK_RANK_H
#define CLI_RANK_RANK_H

#include "cli/exit_status.h"
#include "transport/control/contact.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_contact_t contact;
  uint32_t rank;
  uint32_t ranks;
  uint32_t count; /* above 1: this process starts so many ranks, from `rank` on, as its children */
  const char *node;
  uint64_t settings; /* a digest of its own options; 0 if it has none */
  int64_t join_deadline_ns;
  void (*on_delay)(const shk_hello_t *hello); /* as for shk_control_connect() */
} shk_rank_config_t;

/* Returns SHK_EXIT_PASS after a normal dismissal, whatever the verdict. Only the coordinator's exit
 * status carries that, since a launcher would kill the coordinator on seeing a rank fail. If the
 * rank is stuck in a library when the run ends, this ends the process instead of returning. It
 * returns in the working process too, which is a child: the caller must only exit.  */
shk_exit_t shk_rank_run(const shk_rank_config_t *config);

SHK_END_DECLS

#endif
