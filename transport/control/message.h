/* What travels between a coordinator and its ranks. No message holds a command to execute. */
#ifndef TRANSPORT_CONTROL_MESSAGE_H
#define TRANSPORT_CONTROL_MESSAGE_H

#include "core/base/limits.h"
#include "core/base/wire.h"

SHK_BEGIN_DECLS

enum {
  SHK_VERSION_SIZE = 32,
  SHK_MAX_HELLO_BYTES = 1024, /* all that is read before the other end is proven */
  SHK_MAX_MESSAGE_BYTES = 4 << 20,
};

/* The first three, the handshake, and the start of a hello up to `version`, must stay the same in
 * every release: they are how two releases find out that they differ. */
typedef enum {
  SHK_MESSAGE_HELLO = 1,      /* rank: shk_hello_t */
  SHK_MESSAGE_WELCOME = 2,    /* coordinator: how long a silence means that it is gone */
  SHK_MESSAGE_REFUSAL = 3,    /* coordinator: text */
  SHK_MESSAGE_HEARTBEAT = 4,  /* rank: a count that rises while its main thread runs; else empty */
  SHK_MESSAGE_STEP = 5,       /* coordinator: shk_step_t */
  SHK_MESSAGE_REPLY = 6,      /* rank: shk_reply_t */
  SHK_MESSAGE_CANCEL = 7,     /* coordinator: give up the current step */
  SHK_MESSAGE_SHUTDOWN = 8,   /* coordinator: the run is over; whether every rank is still there */
  SHK_MESSAGE_TERMINATED = 9, /* rank: a signal is ending it */

  SHK_MESSAGE_KEY = 64,    /* either: see handshake.h */
  SHK_MESSAGE_STREAM = 65, /* either: the header of its encrypted stream, which the channel takes */
} shk_message_type_t;

/* A crash of ours, or a limit, that has ended a rank. */
typedef struct {
  shk_error_t reason; /* empty for none */
  bool by_library;    /* it aborted or exited, as MPI does when it cannot reach a peer */
} shk_rank_failure_t;

typedef struct {
  uint32_t rank;
  char node[SHK_HOST_NAME_SIZE];
  char version[SHK_VERSION_SIZE];
  uint32_t ranks;
  uint64_t settings; /* a digest of its own options; 0 if it has none */
  uint64_t machine;  /* equal for ranks that share a kernel */
  uint64_t cpu_set;  /* equal for ranks that share a kernel and may use the same cores */
  uint32_t cores;
  /* A rank that has failed cannot say so on its own connection. It says hello on a second, with
   * the same random `identity`. */
  uint64_t identity;
  shk_rank_failure_t failure;
} shk_hello_t;

/* The part of a step or reply that only the check understands. A writer gives `codec` and
 * `message`; a reader gets `bytes` and `size`, which point into what was read. */
typedef struct {
  shk_codec_fn *codec;
  void *message;
  const uint8_t *bytes;
  size_t size;
} shk_body_t;

typedef struct {
  uint32_t kind;
  shk_body_t body;
} shk_step_t;

typedef struct {
  shk_status_t status;
  shk_error_t error;
  shk_body_t body;
} shk_reply_t;

/* Reads only as far as `version`, which any release's hello has; bytes are left over. */
void shk_hello_prefix_codec(shk_wire_t *wire, void *message);
void shk_hello_codec(shk_wire_t *wire, void *message);
void shk_step_codec(shk_wire_t *wire, void *message);
void shk_reply_codec(shk_wire_t *wire, void *message);

/* For messages of one field: an int64_t duration, a uint64_t, a bool, a shk_error_t. */
void shk_duration_codec(shk_wire_t *wire, void *message);
void shk_number_codec(shk_wire_t *wire, void *message);
void shk_flag_codec(shk_wire_t *wire, void *message);
void shk_reason_codec(shk_wire_t *wire, void *message);

bool shk_body_decode(const shk_body_t *body, shk_codec_fn *codec, void *message);

SHK_END_DECLS

#endif
