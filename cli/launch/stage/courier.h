/* Takes the cargo to one host. A shell there unpacks it, stays until its standard input ends, and
 * then removes it. So the copy goes however we end, even by SIGKILL. */
#ifndef CLI_LAUNCH_STAGE_COURIER_H
#define CLI_LAUNCH_STAGE_COURIER_H

#include "cli/launch/command.h"
#include "cli/launch/stage/cargo.h"
#include "cli/process/process.h"

SHK_BEGIN_DECLS

/* In the folder on each host, the name of the unpacked cargo. */
#define SHK_COURIER_PACKAGE "package"

typedef enum {
  SHK_COURIER_WAITING,
  SHK_COURIER_CALLING,
  SHK_COURIER_COPYING,
  SHK_COURIER_DELIVERED,
  SHK_COURIER_UNREACHED, /* nothing could be run there, or the connection broke */
  SHK_COURIER_FAILED,    /* the host answered, and the copy failed */
} shk_courier_state_t;

/* Start from {0}. */
typedef struct {
  shk_courier_state_t state;
  shk_process_t process;
  bool connected;
  int input; /* the shell's, while connected */
  size_t sent;
  int64_t moved_ns;   /* when it last made progress */
  shk_error_t reason; /* in the last two states */
} shk_courier_t;

/* The plan's starter is ssh or srun. The courier must not be moved afterwards. */
void shk_courier_start(shk_courier_t *courier, const shk_launch_plan_t *plan, uint32_t host,
                       const char *folder, const shk_cargo_t *cargo);

/* Neither blocks. The first moves the state on by what the host has said. */
void shk_courier_listen(shk_courier_t *courier, const char *launcher);
void shk_courier_send(shk_courier_t *courier, const shk_cargo_t *cargo);

/* For one that is calling or copying, and has been silent for too long. */
void shk_courier_give_up(shk_courier_t *courier);

/* Tells the shell to remove the copy and leave. */
void shk_courier_hang_up(shk_courier_t *courier);

SHK_END_DECLS

#endif
