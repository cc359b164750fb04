/* The environment that a launch passes to its ranks: SHAKEDOWN_TICKET, which says who they are and
 * where the coordinator is, and the variables that configure libraries.
 *
 * All the ranks of one launcher process get the same value. It holds a secret, so it is never on a
 * command line: where the launcher drops the environment, it goes through standard input. */
#ifndef CLI_LAUNCH_LAUNCH_ENV_H
#define CLI_LAUNCH_LAUNCH_ENV_H

#include "cli/launch/identity.h"
#include "cli/launch/placement.h"
#include "core/base/text.h"

SHK_BEGIN_DECLS

#define SHK_LAUNCH_ENV_VARIABLE "SHAKEDOWN_TICKET"

/* How a process finds its rank within the span that it was given. */
typedef enum {
  SHK_RANK_SOURCE_FIXED,   /* the span has one rank */
  SHK_RANK_SOURCE_OPENMPI, /* by the launcher's rank, since we set the order of the hosts */
  SHK_RANK_SOURCE_HYDRA,   /* likewise */
  SHK_RANK_SOURCE_SLURM,   /* by the node's name, since srun orders the hosts itself */
  SHK_RANK_SOURCE_COUNT,
} shk_rank_source_t;

/* Consecutive ranks: one, or all those of some hosts. */
typedef struct {
  uint32_t first;
  uint32_t count;
} shk_rank_span_t;

/* Appends "SHAKEDOWN_TICKET=...". */
void shk_launch_env_write(const shk_placement_t *placement, shk_rank_span_t span,
                          shk_rank_source_t source, const char *contact, shk_text_t *out);

/* Reads SHAKEDOWN_TICKET in `env`. An error never quotes it, since it holds the token. */
shk_status_t shk_launch_env_read(shk_env_t env, shk_identity_t *identity, shk_error_t *error);

bool shk_contact_is_valid(const char *contact);

/* Whether a "NAME=value" entry goes along to other nodes. */
bool shk_variable_is_forwarded(const char *entry);

/* Whether the entry comes from a launcher that started us, and would mislead the ranks that we
 * start. */
bool shk_variable_is_of_outer_launch(const char *entry);

SHK_END_DECLS

#endif
