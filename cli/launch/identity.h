/* How `shakedown rank` learns its rank, its node's name and the coordinator's address. */
#ifndef CLI_LAUNCH_IDENTITY_H
#define CLI_LAUNCH_IDENTITY_H

#include "core/base/environment.h"
#include "core/base/limits.h"
#include "core/base/status.h"

SHK_BEGIN_DECLS

/* The contact string holds the coordinator's address and the secret token: up to 500 printable
 * ASCII characters, without spaces, '=', ';' or quotes. */
enum { SHK_CONTACT_SIZE = 501 };

typedef struct {
  uint32_t rank; /* ours, which need not be the rank in MPI_COMM_WORLD */
  uint32_t ranks;
  char node_name[SHK_HOST_NAME_SIZE]; /* as the user listed it */
  char contact[SHK_CONTACT_SIZE];
} shk_identity_t;

/* Call it first, with shk_env_process() and standard input, before any thread exists. It sets the
 * forwarded variables in this process and, if they change where libraries are found, executes
 * `shakedown rank` afresh in place of returning. `env` is stale afterwards. SHK_ERR_INVALID if
 * shk_launch_start() did not start this process. */
shk_status_t shk_launch_identity(shk_env_t env, int input, shk_identity_t *identity,
                                 shk_error_t *error);

SHK_END_DECLS

#endif
