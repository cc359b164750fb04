/* A rank's end of its control connection.
 *
 * A thread of its own keeps the connection, so that heartbeats go on and the coordinator's loss is
 * noticed while the main thread measures, or is stuck in a library. */
#ifndef TRANSPORT_CONTROL_CLIENT_H
#define TRANSPORT_CONTROL_CLIENT_H

#include <signal.h>

#include "transport/control/connect.h"

SHK_BEGIN_DECLS

typedef struct shk_client shk_client_t;

typedef enum {
  SHK_CLIENT_RUNNING,
  SHK_CLIENT_SHUT_DOWN,          /* the run is over */
  SHK_CLIENT_SHUT_DOWN_TOGETHER, /* and every rank is leaving at the same time */
  SHK_CLIENT_DISCONNECTED,       /* the coordinator hung up, timed out or broke the protocol */
  SHK_CLIENT_ALTERED,            /* a message was not as the coordinator had sent it */
  SHK_CLIENT_OUT_OF_MEMORY,      /* for a message */
  SHK_CLIENT_TERMINATED,         /* by one of the signals */
} shk_client_state_t;

typedef struct {
  /* Blocked in every thread by the caller; on one of them the client sends SHK_MESSAGE_TERMINATED
   * and disconnects. */
  sigset_t signals;
  /* Called on the client's thread if it is not closed within `grace_ns` of the connection's end.
   * The main thread is then stuck, and only ending the process will do. */
  void (*on_stuck)(shk_client_state_t state);
  int64_t grace_ns;
  /* May be NULL. It may change a reply whose status is not SHK_OK, before that is sent. */
  void (*on_failed_step)(shk_reply_t *reply);
} shk_client_config_t;

/* Takes over the connection's channel, even on failure. */
shk_status_t shk_client_start(shk_control_connection_t *connection,
                              const shk_client_config_t *config, shk_client_t **out,
                              shk_error_t *error);

shk_client_state_t shk_client_state(shk_client_t *client);

/* Waits at most `wait_ns` for a step. Its body is valid until the reply has been sent. */
bool shk_client_next_step(shk_client_t *client, int64_t wait_ns, shk_step_t *out);

/* Shows that the main thread is running, and tells whether the current step is still wanted. Cheap
 * enough for a measuring loop. */
bool shk_client_keep_going(shk_client_t *client);

void shk_client_reply(shk_client_t *client, shk_reply_t *reply);

/* Accepts NULL. */
void shk_client_close(shk_client_t *client);

SHK_END_DECLS

#endif
