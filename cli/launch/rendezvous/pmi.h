/* An exchange through the key-value store of a launcher that speaks PMI-1: Hydra, Flux, and
 * srun --mpi=pmi2. */
#ifndef CLI_LAUNCH_RENDEZVOUS_PMI_H
#define CLI_LAUNCH_RENDEZVOUS_PMI_H

#include "cli/launch/identity.h"
#include "cli/launch/placement.h"

SHK_BEGIN_DECLS

/* Every rank calls it. Rank 0 gives `contact`, which has room for SHK_CONTACT_SIZE, and the
 * others receive it. SHK_ERR_UNAVAILABLE, on every rank alike, if there is no such store. */
shk_status_t shk_pmi_exchange(const shk_placement_t *placement, shk_env_t env, int64_t deadline_ns,
                              char *contact, shk_error_t *error);

SHK_END_DECLS

#endif
