/* The coordinator's end of the control connections: joining, messages and heartbeats. */
#ifndef TRANSPORT_CONTROL_SERVER_H
#define TRANSPORT_CONTROL_SERVER_H

#include "transport/control/channel.h"
#include "transport/control/contact.h"

SHK_BEGIN_DECLS

typedef struct shk_server shk_server_t;

typedef struct {
  const shk_token_t *token;
  uint16_t port; /* 0 for any that is free */
  bool loopback_only;
  uint32_t ranks;
  int64_t silence_ns;   /* a rank that says nothing for this long is lost */
  uint32_t other_files; /* that the process will hold, as for its launchers */
} shk_server_config_t;

/* These may send to and drop any rank. They are called only for connections that have proved
 * that they know the token. */
typedef struct {
  /* `hello` is whole if `understood`, and otherwise good only up to its version. Returns whether to
   * admit the rank, and if not, why. */
  bool (*on_hello)(void *context, const shk_hello_t *hello, bool understood, shk_error_t *refusal);
  void (*on_message)(void *context, uint32_t rank, const shk_message_t *message);
  /* `cause` is SHK_ERR_TIMEOUT for silence, and otherwise as from shk_channel_receive(). */
  void (*on_loss)(void *context, uint32_t rank, shk_status_t cause);
  /* A rank has failed, before or after it joined. */
  void (*on_failure)(void *context, const shk_hello_t *hello);
  void *context;
} shk_server_events_t;

/* Raises the process's limit on open files to fit the ranks. */
shk_status_t shk_server_open(const shk_server_config_t *config, shk_server_t **out,
                             shk_error_t *error);
uint16_t shk_server_port(const shk_server_t *server);

/* Why a connection could not be accepted, for want of descriptors or memory; or NULL. */
const char *shk_server_shortage(const shk_server_t *server);

/* Whether some caller has gone through the handshake with another token. */
bool shk_server_saw_other_token(const shk_server_t *server);

/* Waits at most `wait_ms` for something to happen, and reports all that did. Call it at least once
 * a second, since it also sends the heartbeats. */
void shk_server_poll(shk_server_t *server, int wait_ms, const shk_server_events_t *events);

/* Never blocks. If it cannot be sent, the next poll reports the rank as lost. */
void shk_server_send(shk_server_t *server, uint32_t rank, shk_message_type_t type,
                     shk_codec_fn *codec, void *message);

/* Hangs up, which makes the rank exit. No loss is reported. */
void shk_server_drop(shk_server_t *server, uint32_t rank);

/* Accepts NULL. In a forked child, it leaves the parent's server working. */
void shk_server_close(shk_server_t *server);

SHK_END_DECLS

#endif
