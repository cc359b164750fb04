#include "transport/control/dial.h"

#include <poll.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "transport/control/sockets.h"

#define CONNECT_NS (3 * SHK_SECOND)
#define FIRST_PAUSE_NS (20 * SHK_MILLISECOND)
#define LONGEST_PAUSE_NS (500 * SHK_MILLISECOND)

enum { HANG_UPS_THAT_MEAN_NO = 4 };

typedef struct {
  shk_hello_t hello;
  char port[8];
  int64_t deadline_ns;
  unsigned hang_ups;
} call_t;

static shk_status_t await_answer(shk_channel_t *channel, int64_t deadline_ns, shk_message_t *out) {
  for (;;) {
    SHK_TRY(shk_channel_flush(channel));
    SHK_TRY(shk_channel_receive(channel, SHK_MAX_GREETING_BYTES, out));
    if (out->type != 0) {
      return SHK_OK;
    }
    struct pollfd readable = {.fd = channel->socket, .events = POLLIN};
    if (poll(&readable, 1, shk_ms_until(deadline_ns)) == 0) {
      return SHK_ERR_TIMEOUT;
    }
  }
}

static shk_status_t introduce(call_t *call, shk_admission_t *admission, shk_error_t *error) {
  shk_message_t answer = {0};
  shk_status_t status =
      shk_channel_send(&admission->channel, SHK_MESSAGE_HELLO, shk_hello_codec, &call->hello);
  if (status == SHK_OK) {
    status = await_answer(&admission->channel, call->deadline_ns, &answer);
  }
  if (answer.type == SHK_MESSAGE_WELCOME &&
      shk_message_decode(&answer, shk_duration_codec, &admission->silence_ns)) {
    return SHK_OK;
  }
  shk_error_t reason = {0};
  if (answer.type == SHK_MESSAGE_REFUSAL &&
      shk_message_decode(&answer, shk_reason_codec, &reason)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "refused: %s", reason.text);
  }
  if (status == SHK_ERR_TIMEOUT) {
    return SHK_FAIL(error, SHK_ERR_TIMEOUT, "no answer");
  }
  call->hang_ups++;
  return SHK_FAIL(error, call->hang_ups < HANG_UPS_THAT_MEAN_NO ? SHK_ERR_PEER : SHK_ERR_INVALID,
                  "it hangs up; is the token the same on both?");
}

static bool is_final(shk_status_t status) {
  return status == SHK_OK || status == SHK_ERR_INVALID;
}

static shk_status_t call_host(call_t *call, const char *host, shk_admission_t *out,
                              shk_error_t *error) {
  const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
  struct addrinfo *found = NULL;
  const int cause = getaddrinfo(host, call->port, &hints, &found);
  if (cause != 0) {
    return SHK_FAIL(error, SHK_ERR_PEER, "%s", gai_strerror(cause));
  }
  shk_status_t status = SHK_ERR_PEER;
  for (const struct addrinfo *at = found; at != NULL && !is_final(status); at = at->ai_next) {
    *out = (shk_admission_t){.channel.socket = -1};
    status = shk_socket_connect(at, shk_clock_ns() + CONNECT_NS, &out->channel.socket, error);
    if (status == SHK_OK) {
      status = introduce(call, out, error);
    }
    if (status != SHK_OK) {
      shk_channel_close(&out->channel);
    }
  }
  freeaddrinfo(found);
  return status;
}

static shk_status_t call_each(call_t *call, const char *hosts, shk_admission_t *out,
                              shk_error_t *error) {
  shk_status_t status = SHK_FAIL(error, SHK_ERR_PEER, "it has no address");
  for (hosts += strspn(hosts, ","); *hosts != '\0' && !is_final(status);
       hosts += strspn(hosts, ",")) {
    const size_t length = strcspn(hosts, ",");
    char host[SHK_HOST_NAME_SIZE];
    shk_format(host, sizeof host, "%.*s", (int)length, hosts);
    status = call_host(call, host, out, error);
    hosts += length;
  }
  return status;
}

shk_status_t shk_dial(const shk_invitation_t *invitation, const shk_hello_t *hello,
                      int64_t deadline_ns, shk_admission_t *out, shk_error_t *error) {
  call_t call = {.hello = *hello, .deadline_ns = deadline_ns};
  memcpy(call.hello.token, invitation->token, sizeof call.hello.token);
  shk_format(call.port, sizeof call.port, "%u", invitation->port);

  shk_status_t status = call_each(&call, invitation->hosts, out, error);
  for (int64_t pause_ns = FIRST_PAUSE_NS; !is_final(status) && shk_clock_ns() < deadline_ns;
       pause_ns = SHK_MIN(2 * pause_ns, LONGEST_PAUSE_NS)) {
    shk_sleep_ns(pause_ns);
    status = call_each(&call, invitation->hosts, out, error);
  }
  if (status != SHK_OK) {
    shk_error_prefix(error, "cannot join the coordinator at %s port %s", invitation->hosts,
                     call.port);
  }
  return status;
}
