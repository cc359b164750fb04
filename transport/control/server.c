#include "transport/control/server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "transport/control/sockets.h"

enum {
  /* Connections that have not sent the token yet. When all these slots are taken, the next
   * connection replaces the oldest, so that stray connections cannot keep a rank out. */
  MAX_PENDING = 512,
  EVENTS_AT_ONCE = 256,
};

#define LISTENER UINT32_MAX
#define HEARTBEAT_NS SHK_SECOND
#define SHORTEST_WAIT_FOR_COORDINATOR_NS (10 * SHK_SECOND)

typedef struct {
  shk_channel_t channel; /* its socket is -1 when the slot is free */
  int64_t last_read_ns;
  bool watching_output;
} slot_t;

struct shk_server {
  char token[SHK_TOKEN_SIZE];
  uint32_t ranks;
  int64_t silence_ns;
  uint16_t port;
  int listener;
  int epoll;
  slot_t *slots; /* one for each rank, then MAX_PENDING more */
  uint32_t next_pending;
  int64_t last_heartbeat_ns;
  shk_error_t shortage;
};

static bool watch(const shk_server_t *server, int operation, int socket, uint32_t slot,
                  bool output) {
  struct epoll_event event = {.events = output ? EPOLLIN | EPOLLOUT : EPOLLIN, .data.u32 = slot};
  return epoll_ctl(server->epoll, operation, socket, &event) == 0;
}

static shk_status_t start_listening(shk_server_t *server, const shk_server_config_t *config,
                                    shk_error_t *error) {
  const size_t spare = SHK_MAX((size_t)MAX_PENDING, (size_t)config->other_files);
  SHK_TRY(shk_socket_reserve(server->ranks + spare, error));
  SHK_TRY(shk_socket_listen(config->loopback_only, &server->port, &server->listener, error));
  server->epoll = epoll_create1(EPOLL_CLOEXEC);
  if (server->epoll < 0 || !watch(server, EPOLL_CTL_ADD, server->listener, LISTENER, false)) {
    return SHK_FAIL_ERRNO(error, "cannot watch the control port");
  }
  return SHK_OK;
}

shk_status_t shk_server_open(const shk_server_config_t *config, shk_server_t **out,
                             shk_error_t *error) {
  *out = NULL;
  shk_server_t *server = calloc(1, sizeof *server);
  slot_t *slots = calloc((size_t)config->ranks + MAX_PENDING, sizeof *slots);
  if (server == NULL || slots == NULL) {
    free(server);
    free(slots);
    return SHK_FAIL_NO_MEMORY(error);
  }
  *server = (shk_server_t){.ranks = config->ranks,
                           .silence_ns = config->silence_ns,
                           .port = config->port,
                           .listener = -1,
                           .epoll = -1,
                           .slots = slots,
                           .last_heartbeat_ns = shk_clock_ns()};
  shk_format(server->token, sizeof server->token, "%s", config->token);
  for (uint32_t i = 0; i < config->ranks + MAX_PENDING; i++) {
    slots[i].channel.socket = -1;
  }
  const shk_status_t status = start_listening(server, config, error);
  if (status != SHK_OK) {
    shk_server_close(server);
    return status;
  }
  *out = server;
  return SHK_OK;
}

uint16_t shk_server_port(const shk_server_t *server) {
  return server->port;
}

const char *shk_server_shortage(const shk_server_t *server) {
  return server->shortage.text[0] == '\0' ? NULL : server->shortage.text;
}

void shk_server_drop(shk_server_t *server, uint32_t rank) {
  shk_channel_t *channel = &server->slots[rank].channel;
  if (channel->socket >= 0) {
    /* A child between fork and exec may hold the socket too, so closing would not unwatch it. */
    (void)epoll_ctl(server->epoll, EPOLL_CTL_DEL, channel->socket, NULL);
    shk_channel_close(channel);
  }
}

static void after_sending(const shk_server_t *server, uint32_t rank, shk_status_t status) {
  slot_t *slot = &server->slots[rank];
  const bool unsent = status == SHK_OK && shk_channel_has_unsent(&slot->channel);
  if (unsent != slot->watching_output) {
    slot->watching_output = unsent;
    status =
        watch(server, EPOLL_CTL_MOD, slot->channel.socket, rank, unsent) ? status : SHK_ERR_SYSTEM;
  }
  if (status != SHK_OK) {
    /* The next poll reads what is left, then the end, and reports the loss. */
    (void)shutdown(slot->channel.socket, SHUT_RDWR);
  }
}

void shk_server_send(shk_server_t *server, uint32_t rank, shk_message_type_t type,
                     shk_codec_fn *codec, void *message) {
  shk_channel_t *channel = &server->slots[rank].channel;
  if (channel->socket >= 0) {
    after_sending(server, rank, shk_channel_send(channel, type, codec, message));
  }
}

/* A comparison in constant time. Both tokens are padded with zeros. */
static bool is_token(const shk_server_t *server, const char *offered) {
  unsigned difference = 0;
  for (size_t i = 0; i < SHK_TOKEN_SIZE; i++) {
    difference |= (unsigned)(uint8_t)server->token[i] ^ (uint8_t)offered[i];
  }
  return difference == 0;
}

static void admit(shk_server_t *server, slot_t *pending, uint32_t rank) {
  server->slots[rank] = (slot_t){.channel = pending->channel, .last_read_ns = shk_clock_ns()};
  pending->channel = (shk_channel_t){.socket = -1};
  /* If this fails, the rank's messages are not read, and it times out. */
  (void)watch(server, EPOLL_CTL_MOD, server->slots[rank].channel.socket, rank, false);
  int64_t wait_ns = SHK_MAX(2 * server->silence_ns, SHORTEST_WAIT_FOR_COORDINATOR_NS);
  shk_server_send(server, rank, SHK_MESSAGE_WELCOME, shk_duration_codec, &wait_ns);
}

static void answer_hello(shk_server_t *server, slot_t *pending, const shk_message_t *message,
                         const shk_server_events_t *events) {
  shk_hello_t hello = {0};
  shk_wire_t hello_prefix = shk_wire_reader(message->bytes, message->size);
  shk_hello_prefix_codec(&hello_prefix, &hello);
  if (message->type != SHK_MESSAGE_HELLO || hello_prefix.failed || !is_token(server, hello.token)) {
    return;
  }
  const bool understood = shk_message_decode(message, shk_hello_codec, &hello);
  shk_error_t refusal = {0};
  if (hello.rank >= server->ranks) {
    shk_error_set(&refusal, "there is no rank %u in a run of %u", hello.rank, server->ranks);
  } else if (server->slots[hello.rank].channel.socket >= 0) {
    shk_error_set(&refusal, "rank %u has joined already", hello.rank);
  } else if (events->on_hello(events->context, &hello, understood, &refusal)) {
    admit(server, pending, hello.rank);
    return;
  }
  (void)shk_channel_send(&pending->channel, SHK_MESSAGE_REFUSAL, shk_reason_codec, &refusal);
}

static void read_pending(shk_server_t *server, uint32_t slot, const shk_server_events_t *events) {
  slot_t *pending = &server->slots[slot];
  shk_message_t message;
  const shk_status_t status = shk_channel_receive(&pending->channel, SHK_MAX_HELLO_BYTES, &message);
  if (status == SHK_OK && message.type == 0) {
    return;
  }
  if (status == SHK_OK) {
    answer_hello(server, pending, &message, events);
  }
  shk_server_drop(server, slot);
}

/* Accepts fewer than MAX_PENDING at a time, so that each is read before its slot can be reused. */
static void accept_pending(shk_server_t *server, const shk_server_events_t *events) {
  for (int i = 0; i < MAX_PENDING / 8; i++) {
    const int socket = shk_socket_accept(server->listener);
    if (socket < 0) {
      if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        shk_error_set_errno(&server->shortage, "the coordinator cannot accept a connection");
      }
      return;
    }
    const uint32_t slot = server->ranks + server->next_pending;
    shk_server_drop(server, slot);
    server->slots[slot].channel.socket = socket;
    if (watch(server, EPOLL_CTL_ADD, socket, slot, false)) {
      read_pending(server, slot, events);
    } else {
      shk_error_set_errno(&server->shortage, "the coordinator cannot watch a connection");
    }
    if (server->slots[slot].channel.socket >= 0) {
      server->next_pending = (server->next_pending + 1) % MAX_PENDING;
    }
  }
}

static void report_loss(shk_server_t *server, uint32_t rank, shk_status_t cause,
                        const shk_server_events_t *events) {
  shk_server_drop(server, rank);
  events->on_loss(events->context, rank, cause);
}

static void read_rank(shk_server_t *server, uint32_t rank, const shk_server_events_t *events) {
  slot_t *slot = &server->slots[rank];
  if (slot->watching_output) {
    after_sending(server, rank, shk_channel_flush(&slot->channel));
  }
  while (slot->channel.socket >= 0) {
    shk_message_t message;
    const shk_status_t status =
        shk_channel_receive(&slot->channel, SHK_MAX_MESSAGE_BYTES, &message);
    if (status != SHK_OK) {
      report_loss(server, rank, status, events);
    } else if (message.type == 0) {
      return;
    } else {
      slot->last_read_ns = shk_clock_ns();
      events->on_message(events->context, rank, &message);
    }
  }
}

/* Sends the heartbeats, and drops the ranks that have timed out. */
static void send_heartbeats(shk_server_t *server, const shk_server_events_t *events) {
  const int64_t now_ns = shk_clock_ns();
  if (now_ns - server->last_heartbeat_ns < HEARTBEAT_NS) {
    return;
  }
  /* If this process was paused, the ranks are not to blame for the silence. */
  const bool paused = now_ns - server->last_heartbeat_ns > 3 * HEARTBEAT_NS;
  server->last_heartbeat_ns = now_ns;
  for (uint32_t rank = 0; rank < server->ranks; rank++) {
    slot_t *slot = &server->slots[rank];
    slot->last_read_ns = paused ? now_ns : slot->last_read_ns;
    if (slot->channel.socket >= 0 && now_ns - slot->last_read_ns > server->silence_ns) {
      read_rank(server, rank, events); /* its messages may be waiting unread */
    }
    if (slot->channel.socket >= 0 && now_ns - slot->last_read_ns > server->silence_ns) {
      report_loss(server, rank, SHK_ERR_TIMEOUT, events);
    }
    shk_server_send(server, rank, SHK_MESSAGE_HEARTBEAT, NULL, NULL);
  }
}

void shk_server_poll(shk_server_t *server, int wait_ms, const shk_server_events_t *events) {
  struct epoll_event ready[EVENTS_AT_ONCE];
  const int count = epoll_wait(server->epoll, ready, EVENTS_AT_ONCE, wait_ms);
  for (int i = 0; i < count; i++) {
    const uint32_t slot = ready[i].data.u32;
    if (slot == LISTENER) {
      accept_pending(server, events);
    } else if (server->slots[slot].channel.socket < 0) {
      continue; /* dropped while an earlier event was handled */
    } else if (slot < server->ranks) {
      read_rank(server, slot, events);
    } else {
      read_pending(server, slot, events);
    }
  }
  send_heartbeats(server, events);
}

void shk_server_close(shk_server_t *server) {
  if (server == NULL) {
    return;
  }
  for (uint32_t i = 0; i < server->ranks + MAX_PENDING; i++) {
    shk_channel_close(&server->slots[i].channel);
  }
  if (server->listener >= 0) {
    (void)close(server->listener);
  }
  if (server->epoll >= 0) {
    (void)close(server->epoll);
  }
  free(server->slots);
  free(server);
}
