/* The life of a rank: join the coordinator, do its steps, leave. */
#ifndef CLI_RANK_RANK_H
#define CLI_RANK_RANK_H

#include "cli/exit_status.h"
#include "transport/control/contact.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_contact_t contact;
  uint32_t rank;
  uint32_t ranks;
  const char *node;
  uint64_t settings; /* a digest of its own options; 0 if it has none */
  int64_t join_deadline_ns;
  void (*on_delay)(const shk_hello_t *hello); /* as for shk_control_connect() */
} shk_rank_config_t;

/* A rank that is dismissed gives SHK_EXIT_PASS, whatever the verdict: that is the coordinator's to
 * give, and a launcher would end it early on seeing another process fail. A rank that is stuck in
 * a library when its run ends does not return, but ends the process. */
shk_exit_t shk_rank_run(const shk_rank_config_t *config);

SHK_END_DECLS

#endif
