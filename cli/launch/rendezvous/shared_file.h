/* Passes the contact string through a file that the nodes share.
 *
 * Launchers reuse job names, and a run that was killed leaves its file behind. So the writer keeps
 * incrementing a counter in the file, and a reader accepts it only after seeing that change. This
 * needs neither synchronised clocks nor locks, which are unreliable on network file systems. */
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
} shk_rendezvous_file_t;

/* Names the file of this launch, and touches nothing. */
void shk_rendezvous_file_locate(const shk_placement_t *placement, shk_env_t env,
                                shk_rendezvous_file_t *location);

/* Writes the file, and starts a child that increments its counter and removes it at the end. */
shk_status_t shk_rendezvous_file_start(const shk_rendezvous_file_t *location, const char *contact,
                                       pid_t *writer, shk_error_t *error);
void shk_rendezvous_file_stop(pid_t writer);

/* `contact` has room for SHK_CONTACT_SIZE. */
shk_status_t shk_rendezvous_file_await(const shk_rendezvous_file_t *location, int64_t deadline_ns,
                                       char *contact, shk_error_t *error);

SHK_END_DECLS

#endif
