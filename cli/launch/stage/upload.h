/* Takes the cargo to one host through ssh, or to many through one srun step, which gives its input
 * to all. A shell on each unpacks it, stays until its standard input ends, and then removes it. So
 * the copy goes however we end, even by SIGKILL. */
#ifndef CLI_LAUNCH_STAGE_UPLOAD_H
#define CLI_LAUNCH_STAGE_UPLOAD_H

#include "cli/launch/command.h"
#include "cli/launch/stage/tarball.h"
#include "cli/process/process.h"

SHK_BEGIN_DECLS

/* In the folder on each host, the name of the unpacked cargo. */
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

/* Set the first three, and start the rest from 0. The plan's starter is ssh or srun. */
typedef struct {
  const shk_launch_plan_t *plan;
  shk_host_set_t hosts;
  shk_staged_copy_t *copies; /* for all the hosts of the placement */
  shk_process_t process;
  bool connected;
  int input; /* the shells', while connected */
  size_t sent;
  int64_t moved_ns; /* when it last made progress */
} shk_upload_t;

/* The courier must not be moved afterwards. */
void shk_upload_start(shk_upload_t *upload, const char *folder, const shk_tarball_t *tarball);

/* How many of its hosts are in the state. */
uint32_t shk_upload_count(const shk_upload_t *upload, shk_upload_state_t state);

/* Neither blocks. The first moves the states on by what the hosts have said. */
void shk_upload_read_output(shk_upload_t *upload);
void shk_upload_send(shk_upload_t *upload, const shk_tarball_t *tarball);

/* For one that is calling or copying, and has been silent for too long. */
void shk_upload_give_up(shk_upload_t *upload);

/* Tells the shell to remove the copy and leave. */
void shk_upload_disconnect(shk_upload_t *upload);

SHK_END_DECLS

#endif
