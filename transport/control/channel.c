#include "transport/control/channel.h"

#include <errno.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/array.h"

enum {
  HEADER_BYTES = 8,
  USUAL_BYTES = 1024,
  TAG_BYTES = crypto_secretstream_xchacha20poly1305_ABYTES,
  STREAM_HEADER_BYTES = crypto_secretstream_xchacha20poly1305_HEADERBYTES,
};

typedef struct shk_cipher {
  crypto_secretstream_xchacha20poly1305_state sending;
  crypto_secretstream_xchacha20poly1305_state receiving;
  uint8_t receiving_key[crypto_secretstream_xchacha20poly1305_KEYBYTES];
  bool is_receiving;     /* the other end's stream header has arrived */
  shk_queue_t decrypted; /* room for the latest message */
} cipher_t;

typedef struct {
  uint32_t size;
  uint32_t type;
} header_t;

static void header_codec(shk_wire_t *wire, void *message) {
  header_t *header = message;
  shk_wire_u32(wire, &header->size);
  shk_wire_u32(wire, &header->type);
}

static size_t queued(const shk_queue_t *queue) {
  return queue->end - queue->start;
}

static shk_status_t make_room(shk_queue_t *queue, size_t count) {
  if (queue->start > 0) {
    memmove(queue->bytes, queue->bytes + queue->start, queued(queue));
    queue->end -= queue->start;
    queue->start = 0;
  }
  uint8_t *grown = shk_array_reserve(queue->bytes, &queue->capacity, queue->end + count, 1);
  if (grown == NULL) {
    return SHK_ERR_NO_MEMORY;
  }
  queue->bytes = grown;
  return SHK_OK;
}

/* Keeps thousands of channels from each holding on to the room for their largest message. */
static void shrink_if_empty(shk_queue_t *queue) {
  if (queued(queue) == 0 && queue->capacity > (size_t)4 * USUAL_BYTES) {
    free(queue->bytes);
    *queue = (shk_queue_t){0};
  }
}

/* Writes a body where the next message's belongs, and does not queue it yet. */
static shk_status_t write_body(shk_queue_t *queue, shk_codec_fn *codec, void *message,
                               size_t *size) {
  for (size_t room = USUAL_BYTES; room <= SHK_MAX_MESSAGE_BYTES; room *= 4) {
    SHK_TRY(make_room(queue, HEADER_BYTES + room));
    shk_wire_t body = shk_wire_writer(queue->bytes + queue->end + HEADER_BYTES, room);
    if (codec != NULL) {
      codec(&body, message);
    }
    if (!body.failed) {
      *size = body.used;
      return SHK_OK;
    }
  }
  return SHK_ERR_INVALID;
}

static shk_status_t enqueue(shk_channel_t *channel, uint32_t type, shk_codec_fn *codec,
                            void *message) {
  shk_queue_t *queue = &channel->outgoing;
  size_t size = 0;
  SHK_TRY(write_body(queue, codec, message, &size));
  const size_t sent = channel->cipher == NULL ? size : size + TAG_BYTES;
  SHK_TRY(make_room(queue, HEADER_BYTES + sent + size));
  uint8_t *header = queue->bytes + queue->end;
  shk_wire_t wire = shk_wire_writer(header, HEADER_BYTES);
  header_codec(&wire, &(header_t){.size = (uint32_t)sent, .type = type});
  if (channel->cipher != NULL) {
    /* secretstream does not promise to work in place, so the body is moved out of the way. */
    uint8_t *body = header + HEADER_BYTES;
    memcpy(body + sent, body, size);
    (void)crypto_secretstream_xchacha20poly1305_push(&channel->cipher->sending, body, NULL,
                                                     body + sent, size, header, HEADER_BYTES, 0);
  }
  queue->end += HEADER_BYTES + sent;
  return SHK_OK;
}

static void stream_header_codec(shk_wire_t *wire, void *message) {
  shk_wire_bytes(wire, message, STREAM_HEADER_BYTES);
}

shk_status_t shk_channel_encrypt(shk_channel_t *channel, const uint8_t *receiving_key,
                                 const uint8_t *sending_key) {
  cipher_t *cipher = calloc(1, sizeof *cipher);
  if (cipher == NULL) {
    return SHK_ERR_NO_MEMORY;
  }
  memcpy(cipher->receiving_key, receiving_key, sizeof cipher->receiving_key);
  uint8_t header[STREAM_HEADER_BYTES];
  (void)crypto_secretstream_xchacha20poly1305_init_push(&cipher->sending, header, sending_key);
  const shk_status_t status = enqueue(channel, SHK_MESSAGE_STREAM, stream_header_codec, header);
  channel->cipher = cipher;
  return status;
}

static shk_status_t status_of_errno(void) {
  return errno == EAGAIN || errno == EINTR ? SHK_OK : SHK_ERR_PEER;
}

shk_status_t shk_channel_flush(shk_channel_t *channel) {
  shk_queue_t *queue = &channel->outgoing;
  while (queued(queue) > 0) {
    const ssize_t sent = send(channel->socket, queue->bytes + queue->start, queued(queue),
                              MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) {
      return status_of_errno();
    }
    queue->start += (size_t)sent;
  }
  shrink_if_empty(queue);
  return SHK_OK;
}

shk_status_t shk_channel_send(shk_channel_t *channel, shk_message_type_t type, shk_codec_fn *codec,
                              void *message) {
  SHK_TRY(enqueue(channel, type, codec, message));
  return shk_channel_flush(channel);
}

bool shk_channel_has_unsent(const shk_channel_t *channel) {
  return queued(&channel->outgoing) > 0;
}

/* Takes a message if it is whole, or else tells how much of it is missing. */
static shk_status_t dequeue(shk_queue_t *queue, size_t limit, shk_message_t *out, size_t *missing) {
  *missing = HEADER_BYTES;
  if (queued(queue) < HEADER_BYTES) {
    return SHK_OK;
  }
  header_t header = {0};
  const uint8_t *start = queue->bytes + queue->start;
  if (!shk_wire_decode(start, HEADER_BYTES, header_codec, &header) || header.size > limit ||
      header.type == 0) {
    return SHK_ERR_INVALID;
  }
  const size_t whole = HEADER_BYTES + (size_t)header.size;
  if (queued(queue) < whole) {
    *missing = whole - queued(queue);
    return SHK_OK;
  }
  *out = (shk_message_t){.type = header.type, .bytes = start + HEADER_BYTES, .size = header.size};
  queue->start += whole;
  return SHK_OK;
}

static shk_status_t receive_frame(shk_channel_t *channel, size_t limit, shk_message_t *out) {
  shk_queue_t *queue = &channel->incoming;
  *out = (shk_message_t){0};
  shrink_if_empty(queue);
  for (;;) {
    size_t missing = 0;
    SHK_TRY(dequeue(queue, limit, out, &missing));
    if (out->type != 0) {
      return SHK_OK;
    }
    const size_t wanted = SHK_MAX(missing, (size_t)USUAL_BYTES);
    SHK_TRY(make_room(queue, wanted));
    // codechecker_false_positive [unix.BlockInCriticalSection] with MSG_DONTWAIT it cannot block
    const ssize_t received = recv(channel->socket, queue->bytes + queue->end, wanted, MSG_DONTWAIT);
    if (received <= 0) {
      return received == 0 ? SHK_ERR_PEER : status_of_errno();
    }
    queue->end += (size_t)received;
  }
}

static shk_status_t decrypt(cipher_t *cipher, const shk_message_t *frame, shk_message_t *out) {
  if (frame->size < TAG_BYTES) {
    return SHK_ERR_CORRUPT;
  }
  SHK_TRY(make_room(&cipher->decrypted, frame->size));
  if (crypto_secretstream_xchacha20poly1305_pull(&cipher->receiving, cipher->decrypted.bytes, NULL,
                                                 NULL, frame->bytes, frame->size,
                                                 frame->bytes - HEADER_BYTES, HEADER_BYTES) != 0) {
    return SHK_ERR_CORRUPT;
  }
  *out = (shk_message_t){frame->type, cipher->decrypted.bytes, frame->size - TAG_BYTES};
  return SHK_OK;
}

static shk_status_t receive_stream_header(shk_channel_t *channel) {
  cipher_t *cipher = channel->cipher;
  shk_message_t frame;
  SHK_TRY(receive_frame(channel, STREAM_HEADER_BYTES, &frame));
  if (frame.type == 0) {
    return SHK_OK;
  }
  cipher->is_receiving = frame.type == SHK_MESSAGE_STREAM && frame.size == STREAM_HEADER_BYTES &&
                         crypto_secretstream_xchacha20poly1305_init_pull(
                             &cipher->receiving, frame.bytes, cipher->receiving_key) == 0;
  return cipher->is_receiving ? SHK_OK : SHK_ERR_INVALID;
}

shk_status_t shk_channel_receive(shk_channel_t *channel, size_t limit, shk_message_t *out) {
  cipher_t *cipher = channel->cipher;
  if (cipher == NULL) {
    return receive_frame(channel, limit, out);
  }
  *out = (shk_message_t){0};
  shrink_if_empty(&cipher->decrypted);
  if (!cipher->is_receiving) {
    SHK_TRY(receive_stream_header(channel));
  }
  shk_message_t frame = {0};
  if (cipher->is_receiving) {
    SHK_TRY(receive_frame(channel, limit + TAG_BYTES, &frame));
  }
  return frame.type == 0 ? SHK_OK : decrypt(cipher, &frame, out);
}

bool shk_message_decode(const shk_message_t *message, shk_codec_fn *codec, void *decoded) {
  return shk_wire_decode(message->bytes, message->size, codec, decoded);
}

void shk_channel_close(shk_channel_t *channel) {
  if (channel->socket >= 0) {
    (void)close(channel->socket);
  }
  if (channel->cipher != NULL) {
    free(channel->cipher->decrypted.bytes);
    sodium_memzero(channel->cipher, sizeof *channel->cipher);
    free(channel->cipher);
  }
  free(channel->incoming.bytes);
  free(channel->outgoing.bytes);
  *channel = (shk_channel_t){.socket = -1};
}
