#include "transport/control/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/array.h"

enum { HEADER_BYTES = 8, USUAL_BYTES = 1024 };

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

static shk_status_t enqueue(shk_queue_t *queue, uint32_t type, shk_codec_fn *codec, void *message) {
  for (size_t room = USUAL_BYTES; room <= SHK_MAX_MESSAGE_BYTES; room *= 4) {
    SHK_TRY(make_room(queue, HEADER_BYTES + room));
    shk_wire_t body = shk_wire_writer(queue->bytes + queue->end + HEADER_BYTES, room);
    if (codec != NULL) {
      codec(&body, message);
    }
    if (!body.failed) {
      shk_wire_t head = shk_wire_writer(queue->bytes + queue->end, HEADER_BYTES);
      header_codec(&head, &(header_t){.size = (uint32_t)body.used, .type = type});
      queue->end += HEADER_BYTES + body.used;
      return SHK_OK;
    }
  }
  return SHK_ERR_INVALID;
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
  SHK_TRY(enqueue(&channel->outgoing, type, codec, message));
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

shk_status_t shk_channel_receive(shk_channel_t *channel, size_t limit, shk_message_t *out) {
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

bool shk_message_decode(const shk_message_t *message, shk_codec_fn *codec, void *decoded) {
  return shk_wire_decode(message->bytes, message->size, codec, decoded);
}

void shk_channel_close(shk_channel_t *channel) {
  if (channel->socket >= 0) {
    (void)close(channel->socket);
  }
  free(channel->incoming.bytes);
  free(channel->outgoing.bytes);
  *channel = (shk_channel_t){.socket = -1};
}
