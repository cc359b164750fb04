/* Uploads the tarball to one host through ssh, or to many through one srun step, which broadcasts
 * its standard input. A shell on each host unpacks it, waits for the end of its input, and then
 * removes it. So the copy is removed even if we are killed by SIGKILL. */
#ifndef CLI_LAUNCH_STAGE_UPLOAD_H
#define CLI_LAUNCH_STAGE_UPLOAD_H

#include "cli/launch/command.h"
#include "cli/launch/stage/tarball.h"
#include "cli/process/process.h"

SHK_BEGIN_DECLS

/* The name of the unpacked tarball, in the folder on each host. */
#define SHK_UPLOAD_PACKAGE "package"

typedef enum {
  SHK_UPLOAD_WAITING,
  SHK_UPLOAD_CONNECTING,
  SHK_UPLOAD_COPYING,
  SHK_UPLOAD_DONE,
  SHK_UPLOAD_UNREACHED, /* the node is down */
  SHK_UPLOAD_FAILED,    /* for any other reason, which is not held against the node */
} shk_upload_state_t;

/* What became of one host's copy. Start from {0}. */
typedef struct {
  shk_upload_state_t state;
  shk_error_t reason; /* in the last two states */
} shk_staged_copy_t;

/* Set the first three fields, and zero the rest. The plan's launcher is ssh or srun. */
typedef struct {
  const shk_launch_plan_t *plan;
  shk_host_set_t hosts;
  shk_staged_copy_t *copies; /* for all the hosts of the placement */
  shk_process_t process;
  bool connected;
  int input; /* the shells' standard input, while connected */
  size_t sent;
  int64_t progress_ns; /* when it last made progress */
} shk_upload_t;

/* The upload must stay at the same address afterwards. */
void shk_upload_start(shk_upload_t *upload, const char *folder, const shk_tarball_t *tarball);

/* How many of its hosts are in the state. */
uint32_t shk_upload_count(const shk_upload_t *upload, shk_upload_state_t state);

/* Neither blocks. The first updates the hosts' states from what their shells printed. */
void shk_upload_read_output(shk_upload_t *upload);
void shk_upload_send(shk_upload_t *upload, const shk_tarball_t *tarball);

/* For an upload that is connecting or copying, and has made no progress for too long. */
void shk_upload_give_up(shk_upload_t *upload);

/* Tells the shell to remove the copy and leave. */
void shk_upload_disconnect(shk_upload_t *upload);

SHK_END_DECLS

#endif
