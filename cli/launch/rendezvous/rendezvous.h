/* How rank 0 of an outer launch passes the contact string to the other ranks, without the fabric
 * and without MPI.
 *
 * Each rank makes one call, before it has any thread. If placement->for_mpi, MPI_Init still works
 * afterwards, in this process or in a child forked later; if MPI then never starts, end through
 * exit(). A call may set a variable, so an earlier shk_env_process() is stale. */
#ifndef CLI_LAUNCH_RENDEZVOUS_RENDEZVOUS_H
#define CLI_LAUNCH_RENDEZVOUS_RENDEZVOUS_H

#include "cli/launch/identity.h"
#include "cli/launch/placement.h"
#include "core/base/status.h"

SHK_BEGIN_DECLS

typedef struct shk_rendezvous shk_rendezvous_t;

/* On rank 0. It may wait until the others call shk_rendezvous_fetch(). Any failure sets *out to
 * NULL. */
shk_status_t shk_rendezvous_publish(const shk_placement_t *placement, shk_env_t env,
                                    const char *contact, int64_t deadline_ns,
                                    shk_rendezvous_t **out, shk_error_t *error);

/* On every other rank. SHK_CONTACT_SIZE is always enough. A timeout says what to set. */
shk_status_t shk_rendezvous_fetch(const shk_placement_t *placement, shk_env_t env,
                                  int64_t deadline_ns, char *buffer, size_t size,
                                  shk_error_t *error);

/* Once the ranks have joined, or will not. Frees the handle, and accepts NULL. */
void shk_rendezvous_withdraw(shk_rendezvous_t *rendezvous);

SHK_END_DECLS

#endif
