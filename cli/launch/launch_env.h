/* What a launch sends along to its ranks: a ticket, and the variables that steer libraries.
 *
 * One ticket serves all the ranks of one launcher process. It travels as a variable, or through
 * standard input where the launcher drops the environment; never on a command line. */
#ifndef CLI_LAUNCH_LAUNCH_ENV_H
#define CLI_LAUNCH_LAUNCH_ENV_H

#include "cli/launch/identity.h"
#include "cli/launch/placement.h"
#include "core/base/text.h"

SHK_BEGIN_DECLS

#define SHK_LAUNCH_ENV_VARIABLE "SHAKEDOWN_TICKET"

/* How a process tells which of the ticket's ranks it is. */
typedef enum {
  SHK_RANK_SOURCE_FIXED,   /* the ticket is for one */
  SHK_RANK_SOURCE_OPENMPI, /* by the launcher's rank, as we dictated the order of the hosts */
  SHK_RANK_SOURCE_HYDRA,   /* likewise */
  SHK_RANK_SOURCE_SLURM,   /* by the node's name, as srun keeps to an order of its own */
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

/* Reads the ticket in `env`. A failure never quotes it, since it holds the secret. */
shk_status_t shk_launch_env_read(shk_env_t env, shk_identity_t *identity, shk_error_t *error);

bool shk_contact_is_valid(const char *contact);

/* Whether a "NAME=value" entry goes along to other nodes. */
bool shk_variable_is_forwarded(const char *entry);

/* Whether it would make a rank take itself for part of a launch that surrounds ours. */
bool shk_variable_is_of_outer_launch(const char *entry);

SHK_END_DECLS

#endif
