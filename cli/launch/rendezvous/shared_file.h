/* An invitation in a file that the nodes share.
 *
 * Launchers reuse the names of jobs, and a run that was killed leaves its file. So the writer
 * keeps counting in the file, and a reader believes it only after seeing the count move. That needs
 * neither synchronised clocks nor locks, on which network file systems cannot be relied. */
#ifndef CLI_LAUNCH_RENDEZVOUS_SHARED_FILE_H
#define CLI_LAUNCH_RENDEZVOUS_SHARED_FILE_H

#include <limits.h>
#include <sys/types.h>

#include "cli/launch/identity.h"
#include "cli/launch/placement.h"

SHK_BEGIN_DECLS

typedef struct {
  char folder[PATH_MAX]; /* "" if there is none to use */
  char file[PATH_MAX];
} shk_beacon_t;

/* Names the file of this launch, and touches nothing. */
void shk_beacon_locate(const shk_placement_t *placement, shk_env_t env, shk_beacon_t *beacon);

/* Writes the file, and starts a child that counts in it and removes it at the end. */
shk_status_t shk_beacon_start(const shk_beacon_t *beacon, const char *invitation, pid_t *keeper,
                              shk_error_t *error);
void shk_beacon_stop(pid_t keeper);

/* `invitation` has room for SHK_INVITATION_SIZE. */
shk_status_t shk_beacon_await(const shk_beacon_t *beacon, int64_t deadline_ns, char *invitation,
                              shk_error_t *error);

SHK_END_DECLS

#endif
