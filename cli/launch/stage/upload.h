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
#define SHK_COURIER_PACKAGE "package"

typedef enum {
  SHK_COURIER_WAITING,
  SHK_COURIER_CALLING,
  SHK_COURIER_COPYING,
  SHK_COURIER_DELIVERED,
  SHK_COURIER_UNREACHED, /* the node is down */
  SHK_COURIER_FAILED,    /* for any other reason, which is not held against the node */
} shk_courier_state_t;

/* What became of one host's copy. Start from {0}. */
typedef struct {
  shk_courier_state_t state;
  shk_error_t reason; /* in the last two states */
} shk_copy_t;

/* Set the first three, and start the rest from 0. The plan's starter is ssh or srun. */
typedef struct {
  const shk_launch_plan_t *plan;
  shk_host_set_t hosts;
  shk_copy_t *copies; /* for all the hosts of the placement */
  shk_process_t process;
  bool connected;
  int input; /* the shells', while connected */
  size_t sent;
  int64_t moved_ns; /* when it last made progress */
} shk_courier_t;

/* The courier must not be moved afterwards. */
void shk_courier_start(shk_courier_t *courier, const char *folder, const shk_cargo_t *cargo);

/* How many of its hosts are in the state. */
uint32_t shk_courier_count(const shk_courier_t *courier, shk_courier_state_t state);

/* Neither blocks. The first moves the states on by what the hosts have said. */
void shk_courier_listen(shk_courier_t *courier);
void shk_courier_send(shk_courier_t *courier, const shk_cargo_t *cargo);

/* For one that is calling or copying, and has been silent for too long. */
void shk_courier_give_up(shk_courier_t *courier);

/* Tells the shell to remove the copy and leave. */
void shk_courier_hang_up(shk_courier_t *courier);

SHK_END_DECLS

#endif
