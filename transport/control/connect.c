#include "transport/control/connect.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "transport/control/addresses.h"
#include "transport/control/handshake.h"
#include "transport/control/sockets.h"

#define CONNECT_NS (3 * SHK_SECOND)
#define NEXT_ADDRESS_NS (50 * SHK_MILLISECOND)
/* A lost SYN is sent again after a second, and must not send the rank to a worse network. */
#define NEXT_TIER_NS (1500 * SHK_MILLISECOND)
/* The coordinator may be busy starting others, and would count a rank that hangs up as dead. */
#define ANSWER_NS (60 * SHK_SECOND)
#define DELAY_NS SHK_SECOND
#define FIRST_PAUSE_NS (20 * SHK_MILLISECOND)
#define LONGEST_PAUSE_NS (500 * SHK_MILLISECOND)

enum { MAX_FAILED_HANDSHAKES = 4, MOST_TARGETS = 64 };

typedef struct {
  struct sockaddr_storage address;
  socklen_t length;
  int tier;
} target_t;

typedef struct {
  const shk_token_t *token;
  shk_hello_t hello;
  char port[8];
  unsigned failed_handshakes;
  void (*on_delay)(const shk_hello_t *hello); /* NULL once it has been called */
  int64_t delayed_ns;

  target_t targets[MOST_TARGETS];       /* the best first */
  struct pollfd attempts[MOST_TARGETS]; /* for those that were started; -1 once one has ended */
  size_t count;
  size_t started;
} connector_t;

/* As poll(), but it may return early. */
static int wait_for(connector_t *connector, struct pollfd *watched, size_t count,
                    int64_t deadline_ns) {
  if (connector->on_delay != NULL && shk_clock_ns() >= connector->delayed_ns) {
    connector->on_delay(&connector->hello);
    connector->on_delay = NULL;
  }
  const int64_t end_ns =
      connector->on_delay == NULL ? deadline_ns : SHK_MIN(deadline_ns, connector->delayed_ns);
  return poll(watched, count, shk_ms_until(end_ns));
}

static shk_status_t await_answer(connector_t *connector, shk_channel_t *channel,
                                 shk_message_t *out) {
  for (const int64_t deadline_ns = shk_clock_ns() + ANSWER_NS; shk_clock_ns() < deadline_ns;) {
    SHK_TRY(shk_channel_flush(channel));
    SHK_TRY(shk_channel_receive(channel, SHK_MAX_HELLO_BYTES, out));
    if (out->type != 0) {
      return SHK_OK;
    }
    (void)wait_for(connector, &(struct pollfd){.fd = channel->socket, .events = POLLIN}, 1,
                   deadline_ns);
  }
  return SHK_ERR_TIMEOUT;
}

static shk_status_t agree_on_keys(connector_t *connector, shk_channel_t *channel) {
  shk_key_pair_t own;
  shk_message_t answer = {0};
  SHK_TRY(shk_handshake_begin(channel, &own));
  SHK_TRY(await_answer(connector, channel, &answer));
  return shk_handshake_finish(channel, connector->token, &own, &answer);
}

static shk_status_t say_hello(connector_t *connector, shk_channel_t *channel,
                              shk_message_t *answer) {
  SHK_TRY(shk_channel_send(channel, SHK_MESSAGE_HELLO, shk_hello_codec, &connector->hello));
  return await_answer(connector, channel, answer);
}

/* One failure is not final, since another of the addresses may be the right one, and a crowded
 * coordinator may have hung up. */
static shk_status_t explain_failure(connector_t *connector, shk_status_t status, bool has_keys,
                                    shk_error_t *error) {
  if (status == SHK_ERR_TIMEOUT) {
    return SHK_FAIL(error, SHK_ERR_TIMEOUT, "no answer");
  }
  if (status == SHK_ERR_NO_MEMORY) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  if (status != SHK_ERR_PEER) {
    shk_error_set(error, "what answers there has not proved that it is the coordinator");
  } else if (has_keys) {
    shk_error_set(error, "it does not accept this rank's token");
  } else {
    shk_error_set(error, "it hangs up; is it an older shakedown, or another program?");
  }
  if (++connector->failed_handshakes < MAX_FAILED_HANDSHAKES) {
    return SHK_ERR_PEER;
  }
  return status == SHK_ERR_PEER && has_keys ? SHK_ERR_CORRUPT : SHK_ERR_INVALID;
}

static shk_status_t join(connector_t *connector, shk_control_connection_t *connection,
                         shk_error_t *error) {
  shk_message_t answer = {0};
  shk_status_t status = agree_on_keys(connector, &connection->channel);
  const bool has_keys = status == SHK_OK;
  if (has_keys) {
    status = say_hello(connector, &connection->channel, &answer);
  }
  if (answer.type == SHK_MESSAGE_WELCOME &&
      shk_message_decode(&answer, shk_duration_codec, &connection->silence_ns)) {
    return SHK_OK;
  }
  shk_error_t reason = {0};
  if (answer.type == SHK_MESSAGE_REFUSAL &&
      shk_message_decode(&answer, shk_reason_codec, &reason)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "refused: %s", reason.text);
  }
  return explain_failure(connector, status, has_keys, error);
}

static bool is_final(shk_status_t status) {
  return status == SHK_OK || status == SHK_ERR_INVALID || status == SHK_ERR_CORRUPT;
}

static void add_target(connector_t *connector, const struct addrinfo *found, int tier) {
  size_t at = connector->count++;
  for (; at > 0 && connector->targets[at - 1].tier > tier; at--) {
    connector->targets[at] = connector->targets[at - 1];
  }
  connector->targets[at] = (target_t){.length = found->ai_addrlen, .tier = tier};
  memcpy(&connector->targets[at].address, found->ai_addr, found->ai_addrlen);
}

/* An ordinary NIC of the coordinator's may be on the same network as a rail of this node. */
static void add_targets_of(connector_t *connector, const char *host, int tier, shk_error_t *error) {
  const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
  struct addrinfo *found = NULL;
  const int cause = getaddrinfo(host, connector->port, &hints, &found);
  if (cause != 0) {
    shk_error_set(error, "%s", gai_strerror(cause));
    return;
  }
  for (const struct addrinfo *at = found; at != NULL && connector->count < MOST_TARGETS;
       at = at->ai_next) {
    add_target(connector, at,
               shk_address_is_routed_over_rail(at->ai_addr, at->ai_addrlen) ? SHK_TIER_RAIL : tier);
  }
  freeaddrinfo(found);
}

static void list_targets(connector_t *connector, const char *hosts, shk_error_t *error) {
  connector->count = 0;
  connector->started = 0;
  for (int tier = 0; *hosts != '\0';) {
    const size_t length = strcspn(hosts, "," SHK_TIER_SEPARATOR);
    char host[SHK_HOST_NAME_SIZE];
    shk_format(host, sizeof host, "%.*s", (int)length, hosts);
    if (length > 0) {
      add_targets_of(connector, host, tier, error);
    }
    tier += hosts[length] == SHK_TIER_SEPARATOR[0] ? 1 : 0;
    hosts += hosts[length] == '\0' ? length : length + 1;
  }
}

static bool is_connecting(const connector_t *connector) {
  for (size_t i = 0; i < connector->started; i++) {
    if (connector->attempts[i].fd >= 0) {
      return true;
    }
  }
  return false;
}

/* Returns when the next attempt is due, or after the last, when all are given up. */
static int64_t start_attempt(connector_t *connector, shk_error_t *error) {
  const target_t *target = &connector->targets[connector->started];
  struct pollfd *attempt = &connector->attempts[connector->started++];
  *attempt = (struct pollfd){.fd = -1, .events = POLLOUT};
  (void)shk_socket_start_connect((const struct sockaddr *)&target->address, target->length,
                                 &attempt->fd, error);
  if (connector->started == connector->count) {
    return shk_clock_ns() + CONNECT_NS;
  }
  return shk_clock_ns() + (target[1].tier == target->tier ? NEXT_ADDRESS_NS : NEXT_TIER_NS);
}

/* Says hello on one connection at a time, since the coordinator would refuse a second. */
static shk_status_t finish_attempts(connector_t *connector, shk_control_connection_t *out,
                                    shk_error_t *error) {
  shk_status_t status = SHK_ERR_PEER;
  for (size_t i = 0; i < connector->started && !is_final(status); i++) {
    struct pollfd *attempt = &connector->attempts[i];
    if (attempt->fd < 0 || attempt->revents == 0) {
      continue;
    }
    *out = (shk_control_connection_t){.channel.socket = attempt->fd};
    attempt->fd = -1;
    status = shk_socket_finish_connect(out->channel.socket, error);
    if (status == SHK_OK) {
      status = join(connector, out, error);
    }
    if (status != SHK_OK) {
      shk_channel_close(&out->channel);
    }
  }
  return status;
}

/* Attempts overlap, so that addresses which drop our packets cost little, however many they are. */
static shk_status_t try_targets(connector_t *connector, shk_control_connection_t *out,
                                shk_error_t *error) {
  shk_status_t status = SHK_ERR_PEER;
  for (int64_t due_ns = 0; !is_final(status);) {
    if (is_connecting(connector) && shk_clock_ns() < due_ns) {
      if (wait_for(connector, connector->attempts, connector->started, due_ns) > 0) {
        status = finish_attempts(connector, out, error);
      }
    } else if (connector->started < connector->count) {
      due_ns = start_attempt(connector, error);
    } else {
      break;
    }
  }
  if (!is_final(status) && is_connecting(connector)) {
    errno = ETIMEDOUT;
    status = SHK_FAIL_ERRNO(error, "cannot connect");
  }
  for (size_t i = 0; i < connector->started; i++) {
    if (connector->attempts[i].fd >= 0) {
      (void)close(connector->attempts[i].fd);
    }
  }
  return status;
}

shk_status_t shk_control_connect(const shk_contact_t *contact, const shk_hello_t *hello,
                                 int64_t deadline_ns, void (*on_delay)(const shk_hello_t *hello),
                                 shk_control_connection_t *out, shk_error_t *error) {
  connector_t connector = {.token = &contact->token,
                           .hello = *hello,
                           .on_delay = on_delay,
                           .delayed_ns = shk_clock_ns() + DELAY_NS};
  shk_format(connector.port, sizeof connector.port, "%u", contact->port);

  shk_status_t status = SHK_OK;
  shk_error_set(error, "it has no address");
  for (int64_t pause_ns = FIRST_PAUSE_NS;; pause_ns = SHK_MIN(2 * pause_ns, LONGEST_PAUSE_NS)) {
    list_targets(&connector, contact->hosts, error);
    status = try_targets(&connector, out, error);
    if (is_final(status) || shk_clock_ns() >= deadline_ns) {
      break;
    }
    (void)wait_for(&connector, NULL, 0, shk_clock_ns() + pause_ns);
  }
  if (status != SHK_OK) {
    char hosts[sizeof contact->hosts];
    shk_contact_describe_hosts(contact, hosts, sizeof hosts);
    shk_error_prefix(error, "cannot join the coordinator at %s port %s", hosts, connector.port);
  }
  return status;
}
