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
  /* Callers who have not shown the token. When all places are taken, the next caller takes the one
   * that has been held longest, so strangers cannot keep a rank out. */
  MAX_PENDING = 512,
  EVENTS_AT_ONCE = 256,
};

#define LISTENER UINT32_MAX
#define HEARTBEAT_NS SHK_SECOND
#define SHORTEST_WAIT_FOR_COORDINATOR_NS (10 * SHK_SECOND)

typedef struct {
  shk_channel_t channel; /* its socket is -1 when the place is free */
  int64_t heard_ns;
  bool watching_output;
} place_t;

struct shk_server {
  char token[SHK_TOKEN_SIZE];
  uint32_t ranks;
  int64_t silence_ns;
  uint16_t port;
  int listener;
  int epoll;
  place_t *places; /* one for each rank, then the lobby */
  uint32_t next_pending;
  int64_t rounds_made_ns;
  shk_error_t shortage;
};

static bool watch(const shk_server_t *server, int operation, int socket, uint32_t place,
                  bool output) {
  struct epoll_event event = {.events = output ? EPOLLIN | EPOLLOUT : EPOLLIN, .data.u32 = place};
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
  place_t *places = calloc((size_t)config->ranks + MAX_PENDING, sizeof *places);
  if (server == NULL || places == NULL) {
    free(server);
    free(places);
    return SHK_FAIL_NO_MEMORY(error);
  }
  *server = (shk_server_t){.ranks = config->ranks,
                           .silence_ns = config->silence_ns,
                           .port = config->port,
                           .listener = -1,
                           .epoll = -1,
                           .places = places,
                           .rounds_made_ns = shk_clock_ns()};
  shk_format(server->token, sizeof server->token, "%s", config->token);
  for (uint32_t i = 0; i < config->ranks + MAX_PENDING; i++) {
    places[i].channel.socket = -1;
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
  shk_channel_t *channel = &server->places[rank].channel;
  if (channel->socket >= 0) {
    /* A child between fork and exec may hold the socket too, so closing would not unwatch it. */
    (void)epoll_ctl(server->epoll, EPOLL_CTL_DEL, channel->socket, NULL);
    shk_channel_close(channel);
  }
}

static void after_sending(const shk_server_t *server, uint32_t rank, shk_status_t status) {
  place_t *place = &server->places[rank];
  const bool unsent = status == SHK_OK && shk_channel_has_unsent(&place->channel);
  if (unsent != place->watching_output) {
    place->watching_output = unsent;
    status =
        watch(server, EPOLL_CTL_MOD, place->channel.socket, rank, unsent) ? status : SHK_ERR_SYSTEM;
  }
  if (status != SHK_OK) {
    /* The next poll reads what is left, then the end, and reports the loss. */
    (void)shutdown(place->channel.socket, SHUT_RDWR);
  }
}

void shk_server_send(shk_server_t *server, uint32_t rank, shk_message_type_t type,
                     shk_codec_fn *codec, void *message) {
  shk_channel_t *channel = &server->places[rank].channel;
  if (channel->socket >= 0) {
    after_sending(server, rank, shk_channel_send(channel, type, codec, message));
  }
}

/* Takes as long whatever the guess. Both are padded with zeros. */
static bool is_token(const shk_server_t *server, const char *guess) {
  unsigned difference = 0;
  for (size_t i = 0; i < SHK_TOKEN_SIZE; i++) {
    difference |= (unsigned)(uint8_t)server->token[i] ^ (uint8_t)guess[i];
  }
  return difference == 0;
}

static void admit(shk_server_t *server, place_t *caller, uint32_t rank) {
  server->places[rank] = (place_t){.channel = caller->channel, .heard_ns = shk_clock_ns()};
  caller->channel = (shk_channel_t){.socket = -1};
  /* Should this fail, the rank is not heard, and is lost by its silence. */
  (void)watch(server, EPOLL_CTL_MOD, server->places[rank].channel.socket, rank, false);
  int64_t wait_ns = SHK_MAX(2 * server->silence_ns, SHORTEST_WAIT_FOR_COORDINATOR_NS);
  shk_server_send(server, rank, SHK_MESSAGE_WELCOME, shk_duration_codec, &wait_ns);
}

static void answer_hello(shk_server_t *server, place_t *caller, const shk_message_t *message,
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
  } else if (server->places[hello.rank].channel.socket >= 0) {
    shk_error_set(&refusal, "rank %u has joined already", hello.rank);
  } else if (events->on_hello(events->context, &hello, understood, &refusal)) {
    admit(server, caller, hello.rank);
    return;
  }
  (void)shk_channel_send(&caller->channel, SHK_MESSAGE_REFUSAL, shk_reason_codec, &refusal);
}

static void hear_caller(shk_server_t *server, uint32_t place, const shk_server_events_t *events) {
  place_t *caller = &server->places[place];
  shk_message_t message;
  const shk_status_t status = shk_channel_receive(&caller->channel, SHK_MAX_HELLO_BYTES, &message);
  if (status == SHK_OK && message.type == 0) {
    return;
  }
  if (status == SHK_OK) {
    answer_hello(server, caller, &message, events);
  }
  shk_server_drop(server, place);
}

/* Takes fewer than the lobby holds, so that each is heard before its place can be taken. */
static void accept_callers(shk_server_t *server, const shk_server_events_t *events) {
  for (int i = 0; i < MAX_PENDING / 8; i++) {
    const int socket = shk_socket_accept(server->listener);
    if (socket < 0) {
      if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        shk_error_set_errno(&server->shortage, "the coordinator cannot accept a connection");
      }
      return;
    }
    const uint32_t place = server->ranks + server->next_pending;
    shk_server_drop(server, place);
    server->places[place].channel.socket = socket;
    if (watch(server, EPOLL_CTL_ADD, socket, place, false)) {
      hear_caller(server, place, events);
    } else {
      shk_error_set_errno(&server->shortage, "the coordinator cannot watch a connection");
    }
    if (server->places[place].channel.socket >= 0) {
      server->next_pending = (server->next_pending + 1) % MAX_PENDING;
    }
  }
}

static void lose(shk_server_t *server, uint32_t rank, shk_status_t cause,
                 const shk_server_events_t *events) {
  shk_server_drop(server, rank);
  events->on_loss(events->context, rank, cause);
}

static void hear_rank(shk_server_t *server, uint32_t rank, const shk_server_events_t *events) {
  place_t *place = &server->places[rank];
  if (place->watching_output) {
    after_sending(server, rank, shk_channel_flush(&place->channel));
  }
  while (place->channel.socket >= 0) {
    shk_message_t message;
    const shk_status_t status =
        shk_channel_receive(&place->channel, SHK_MAX_MESSAGE_BYTES, &message);
    if (status != SHK_OK) {
      lose(server, rank, status, events);
    } else if (message.type == 0) {
      return;
    } else {
      place->heard_ns = shk_clock_ns();
      events->on_message(events->context, rank, &message);
    }
  }
}

/* Sends the heartbeats, and gives up on the silent. */
static void make_rounds(shk_server_t *server, const shk_server_events_t *events) {
  const int64_t now_ns = shk_clock_ns();
  if (now_ns - server->rounds_made_ns < HEARTBEAT_NS) {
    return;
  }
  /* After a pause of the whole machine, the silence was not the ranks' doing. */
  const bool paused = now_ns - server->rounds_made_ns > 3 * HEARTBEAT_NS;
  server->rounds_made_ns = now_ns;
  for (uint32_t rank = 0; rank < server->ranks; rank++) {
    place_t *place = &server->places[rank];
    place->heard_ns = paused ? now_ns : place->heard_ns;
    if (place->channel.socket >= 0 && now_ns - place->heard_ns > server->silence_ns) {
      hear_rank(server, rank, events); /* it may only be waiting for its turn */
    }
    if (place->channel.socket >= 0 && now_ns - place->heard_ns > server->silence_ns) {
      lose(server, rank, SHK_ERR_TIMEOUT, events);
    }
    shk_server_send(server, rank, SHK_MESSAGE_HEARTBEAT, NULL, NULL);
  }
}

void shk_server_poll(shk_server_t *server, int wait_ms, const shk_server_events_t *events) {
  struct epoll_event ready[EVENTS_AT_ONCE];
  const int count = epoll_wait(server->epoll, ready, EVENTS_AT_ONCE, wait_ms);
  for (int i = 0; i < count; i++) {
    const uint32_t place = ready[i].data.u32;
    if (place == LISTENER) {
      accept_callers(server, events);
    } else if (server->places[place].channel.socket < 0) {
      continue; /* dropped while an earlier event was handled */
    } else if (place < server->ranks) {
      hear_rank(server, place, events);
    } else {
      hear_caller(server, place, events);
    }
  }
  make_rounds(server, events);
}

void shk_server_close(shk_server_t *server) {
  if (server == NULL) {
    return;
  }
  for (uint32_t i = 0; i < server->ranks + MAX_PENDING; i++) {
    shk_channel_close(&server->places[i].channel);
  }
  if (server->listener >= 0) {
    (void)close(server->listener);
  }
  if (server->epoll >= 0) {
    (void)close(server->epoll);
  }
  free(server->places);
  free(server);
}
