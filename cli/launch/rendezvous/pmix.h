/* An exchange through the data server of Open MPI's mpirun, for nodes that share no folder. */
#ifndef CLI_LAUNCH_RENDEZVOUS_PMIX_H
#define CLI_LAUNCH_RENDEZVOUS_PMIX_H

#include "cli/launch/identity.h"
#include "cli/launch/placement.h"

SHK_BEGIN_DECLS

/* Rank 0 gives `contact`, which has room for SHK_CONTACT_SIZE, and does not wait; the others
 * wait to receive it. PMIx runs in a child, so that this process stays as MPI_Init expects it.
 * For MPI, that child lasts as long as the calling thread. It sets PMIX_MCA_gds.
 * SHK_ERR_UNAVAILABLE if the launcher has no such server, or its library is not found. */
shk_status_t shk_pmix_exchange(const shk_placement_t *placement, int64_t deadline_ns,
                               char *contact);

SHK_END_DECLS

#endif
