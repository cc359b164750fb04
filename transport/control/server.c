#include "transport/control/server.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "transport/control/handshake.h"
#include "transport/control/sockets.h"

enum {
  /* There is room for every rank to be in its handshake at once, and for this many connections
   * more. Past that, a new connection replaces the oldest that is not proven, so that stray
   * connections cannot keep a rank out. */
  USUAL_STRAYS = 512,
  FEWEST_STRAYS = 16, /* under a low limit on open files */
  EVENTS_AT_ONCE = 256,
};

#define LISTENER UINT32_MAX
#define HEARTBEAT_NS SHK_SECOND
#define SHORTEST_WAIT_FOR_COORDINATOR_NS (10 * SHK_SECOND)

typedef struct {
  shk_channel_t channel; /* its socket is -1 when the slot is free */
  int64_t last_read_ns;
  uint64_t identity;
  bool watching_output;
} slot_t;

struct shk_server {
  shk_token_t token;
  shk_key_pair_t keys;
  uint32_t ranks;
  int64_t silence_ns;
  uint16_t port;
  int listener;
  int epoll;
  slot_t *slots; /* one for each rank, then a ring for connections that are not proven yet */
  uint32_t ring_size;
  uint64_t accepted; /* this and the next count places in the ring, without wrapping */
  uint64_t oldest;
  uint32_t strays;
  uint32_t connections; /* of both kinds */
  bool saw_other_token;
  int64_t last_heartbeat_ns;
  shk_error_t shortage;
};

static bool watch(const shk_server_t *server, int operation, int socket, uint32_t slot,
                  bool output) {
  struct epoll_event event = {.events = output ? EPOLLIN | EPOLLOUT : EPOLLIN, .data.u32 = slot};
  return epoll_ctl(server->epoll, operation, socket, &event) == 0;
}

static shk_status_t reserve_files(const shk_server_t *server, const shk_server_config_t *config,
                                  shk_error_t *error) {
  return shk_socket_reserve((size_t)server->ranks + SHK_MAX(server->strays, config->other_files),
                            error);
}

static shk_status_t start_listening(shk_server_t *server, const shk_server_config_t *config,
                                    shk_error_t *error) {
  server->strays = USUAL_STRAYS;
  if (reserve_files(server, config, NULL) != SHK_OK) {
    server->strays = FEWEST_STRAYS;
    SHK_TRY(reserve_files(server, config, error));
  }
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
  const uint32_t ring_size = config->ranks + USUAL_STRAYS;
  slot_t *slots = calloc((size_t)config->ranks + ring_size, sizeof *slots);
  if (server == NULL || slots == NULL) {
    free(server);
    free(slots);
    return SHK_FAIL_NO_MEMORY(error);
  }
  *server = (shk_server_t){.token = *config->token,
                           .ranks = config->ranks,
                           .silence_ns = config->silence_ns,
                           .port = config->port,
                           .listener = -1,
                           .epoll = -1,
                           .slots = slots,
                           .ring_size = ring_size,
                           .last_heartbeat_ns = shk_clock_ns()};
  shk_handshake_coordinator_keys(&server->token, &server->keys);
  for (uint32_t i = 0; i < config->ranks + ring_size; i++) {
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

bool shk_server_saw_other_token(const shk_server_t *server) {
  return server->saw_other_token;
}

void shk_server_drop(shk_server_t *server, uint32_t rank) {
  shk_channel_t *channel = &server->slots[rank].channel;
  if (channel->socket >= 0) {
    /* A child between fork and exec may hold the socket too, so closing would not unwatch it. */
    (void)epoll_ctl(server->epoll, EPOLL_CTL_DEL, channel->socket, NULL);
    shk_channel_close(channel);
    server->connections--;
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

static void admit(shk_server_t *server, slot_t *pending, const shk_hello_t *hello) {
  const uint32_t rank = hello->rank;
  server->slots[rank] = (slot_t){
      .channel = pending->channel, .last_read_ns = shk_clock_ns(), .identity = hello->identity};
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
  if (message->type != SHK_MESSAGE_HELLO || hello_prefix.failed) {
    return;
  }
  const bool understood = shk_message_decode(message, shk_hello_codec, &hello);
  const bool has_failed = understood && hello.failure.reason.text[0] != '\0';
  shk_error_t refusal = {0};
  if (hello.rank >= server->ranks) {
    shk_error_set(&refusal, "there is no rank %u in a run of %u", hello.rank, server->ranks);
  } else if (server->slots[hello.rank].channel.socket >= 0 &&
             !(has_failed && server->slots[hello.rank].identity == hello.identity)) {
    shk_error_set(&refusal, "rank %u has joined already", hello.rank);
  } else if (has_failed) {
    events->on_failure(events->context, &hello);
  } else if (events->on_hello(events->context, &hello, understood, &refusal)) {
    admit(server, pending, &hello);
    return;
  }
  (void)shk_channel_send(&pending->channel, SHK_MESSAGE_REFUSAL, shk_reason_codec, &refusal);
}

/* Releases up to 0.2.1 have no handshake, and send the token before their hello. Such a rank is
 * never admitted. It is told why, and with the right token its node is known to differ. */
static void refuse_plain_hello(shk_server_t *server, slot_t *pending, const shk_message_t *message,
                               const shk_server_events_t *events) {
  char token[SHK_TOKEN_SIZE] = "";
  shk_hello_t hello = {0};
  shk_wire_t wire = shk_wire_reader(message->bytes, message->size);
  shk_wire_text(&wire, token, sizeof token);
  shk_hello_prefix_codec(&wire, &hello);
  if (wire.failed) {
    return;
  }
  if (!shk_token_equals(&server->token, token)) {
    server->saw_other_token = true;
  } else if (hello.rank < server->ranks && server->slots[hello.rank].channel.socket < 0) {
    (void)events->on_hello(events->context, &hello, false, &(shk_error_t){0});
  }
  shk_error_t refusal = {"the coordinator runs a later shakedown; install it on every node"};
  (void)shk_channel_send(&pending->channel, SHK_MESSAGE_REFUSAL, shk_reason_codec, &refusal);
}

/* Returns whether the handshake goes on. Its messages are so small that a new socket takes them. */
static bool answer_pending(shk_server_t *server, slot_t *pending, const shk_message_t *message,
                           const shk_server_events_t *events) {
  shk_channel_t *channel = &pending->channel;
  if (channel->cipher != NULL) {
    answer_hello(server, pending, message, events);
    return false;
  }
  if (message->type == SHK_MESSAGE_HELLO) {
    refuse_plain_hello(server, pending, message, events);
    return false;
  }
  return shk_handshake_answer(channel, &server->token, &server->keys, message) == SHK_OK;
}

static void read_pending(shk_server_t *server, uint32_t slot, const shk_server_events_t *events) {
  slot_t *pending = &server->slots[slot];
  shk_message_t message;
  shk_status_t status = SHK_OK;
  do {
    status = shk_channel_receive(&pending->channel, SHK_MAX_HELLO_BYTES, &message);
    if (status == SHK_OK && message.type == 0) {
      return;
    }
  } while (status == SHK_OK && answer_pending(server, pending, &message, events));
  server->saw_other_token = server->saw_other_token || status == SHK_ERR_CORRUPT;
  shk_server_drop(server, slot);
}

static uint32_t ring_slot(const shk_server_t *server, uint64_t place) {
  return server->ranks + (uint32_t)(place % server->ring_size);
}

static uint32_t free_pending_slot(shk_server_t *server) {
  while (server->connections >= server->ranks + server->strays ||
         server->accepted - server->oldest >= server->ring_size) {
    shk_server_drop(server, ring_slot(server, server->oldest++));
  }
  return ring_slot(server, server->accepted);
}

/* Accepts a few at a time, so that each is read before its slot can be reused. */
static void accept_pending(shk_server_t *server, const shk_server_events_t *events) {
  for (uint32_t i = 0; i < server->strays / 8; i++) {
    const int socket = shk_socket_accept(server->listener);
    if (socket < 0) {
      if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        shk_error_set_errno(&server->shortage, "the coordinator cannot accept a connection");
      }
      return;
    }
    const uint32_t slot = free_pending_slot(server);
    server->slots[slot].channel.socket = socket;
    server->connections++;
    if (watch(server, EPOLL_CTL_ADD, socket, slot, false)) {
      read_pending(server, slot, events);
    } else {
      shk_error_set_errno(&server->shortage, "the coordinator cannot watch a connection");
    }
    server->accepted += server->slots[slot].channel.socket >= 0 ? 1 : 0;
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
  for (uint32_t i = 0; i < server->ranks + server->ring_size; i++) {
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
