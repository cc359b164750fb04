/* Messages over a stream socket that never blocks. Each is a length, a type, and that many bytes.
 * After the handshake the bytes are encrypted, and the whole is authenticated in its order. */
#ifndef TRANSPORT_CONTROL_CHANNEL_H
#define TRANSPORT_CONTROL_CHANNEL_H

#include "transport/control/message.h"

SHK_BEGIN_DECLS

typedef struct {
  uint8_t *bytes;
  size_t start; /* what comes before has been dealt with */
  size_t end;
  size_t capacity;
} shk_queue_t;

/* Start from {.socket = fd}. */
typedef struct {
  int socket;
  shk_queue_t incoming;
  shk_queue_t outgoing;
  struct shk_cipher *cipher; /* NULL until it is encrypted */
} shk_channel_t;

typedef struct {
  uint32_t type; /* 0 when no whole message has arrived */
  const uint8_t *bytes;
  size_t size;
} shk_message_t;

/* Encrypts all later messages with libsodium's secretstream. Each key has 32 bytes. */
shk_status_t shk_channel_encrypt(shk_channel_t *channel, const uint8_t *receiving_key,
                                 const uint8_t *sending_key);

/* Queues a message, and sends what the socket takes. `codec` is NULL for an empty one. */
shk_status_t shk_channel_send(shk_channel_t *channel, shk_message_type_t type, shk_codec_fn *codec,
                              void *message);
shk_status_t shk_channel_flush(shk_channel_t *channel);
bool shk_channel_has_unsent(const shk_channel_t *channel);

/* Gives the next message, valid until the next call, reading from the socket if need be.
 * SHK_ERR_PEER once the other end has gone; SHK_ERR_INVALID for a message over `limit`;
 * SHK_ERR_CORRUPT for one that is not the next that the holder of the key sent. Close the channel
 * after any failure. */
shk_status_t shk_channel_receive(shk_channel_t *channel, size_t limit, shk_message_t *out);

bool shk_message_decode(const shk_message_t *message, shk_codec_fn *codec, void *decoded);

/* May be called again. */
void shk_channel_close(shk_channel_t *channel);

SHK_END_DECLS

#endif
