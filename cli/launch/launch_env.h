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

#define SHK_TICKET_VARIABLE "SHAKEDOWN_TICKET"

/* How a process tells which of the ticket's ranks it is. */
typedef enum {
  SHK_SEAT_ONLY,    /* the ticket is for one */
  SHK_SEAT_OPENMPI, /* by the launcher's rank, as we dictated the order of the hosts */
  SHK_SEAT_HYDRA,   /* likewise */
  SHK_SEAT_SLURM,   /* by the node's name, as srun keeps to an order of its own */
  SHK_SEAT_COUNT,
} shk_seating_t;

/* Consecutive ranks: one, or all those of some hosts. */
typedef struct {
  uint32_t first;
  uint32_t count;
} shk_rank_span_t;

/* Appends "SHAKEDOWN_TICKET=...". */
void shk_ticket_write(const shk_placement_t *placement, shk_rank_span_t span, shk_seating_t seating,
                      const char *invitation, shk_text_t *out);

/* Reads the ticket in `env`. A failure never quotes it, since it holds the secret. */
shk_status_t shk_ticket_read(shk_env_t env, shk_identity_t *identity, shk_error_t *error);

bool shk_invitation_is_valid(const char *invitation);

/* Whether a "NAME=value" entry goes along to other nodes. */
bool shk_variable_is_forwarded(const char *entry);

/* Whether it would make a rank take itself for part of a launch that surrounds ours. */
bool shk_variable_is_of_outer_launch(const char *entry);

SHK_END_DECLS

#endif
