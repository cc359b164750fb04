/* usage: bazel run //ci/benchmarks:crowd_bench [-- RANKS]
 * The real coordinator drives a crowd of simulated ranks over loopback, through 16
 * sampled rounds, and must name the one that is slow. Prints its time and peak memory. */
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/checks/pingpong/messages.h"
#include "cli/rank/steps.h"
#include "cli/version.h"
#include "core/base/clock.h"
#include "core/base/text.h"
#include "core/config/units.h"
#include "transport/checks/pingpong/pingpong.h"
#include "transport/control/connect.h"
#include "transport/control/sockets.h"

#define TOKEN "a-token-for-loopback-only"
#define LONGEST_RUN_NS (300 * SHK_SECOND)

enum { USUAL_RANKS = 4096, SLOW_RANK = 7, EVENTS = 256 };

typedef struct {
  shk_channel_t *channels; /* for ranks 1 and up: rank 0 is the coordinator's own */
  uint32_t ranks;
  uint32_t joined;
  uint32_t left;
  int epoll;
  int64_t beat_ns;
} crowd_t;

static void reply_with(shk_channel_t *channel, shk_codec_fn *codec, void *message) {
  shk_reply_t reply = {.body = {.codec = codec, .message = message}};
  (void)shk_channel_send(channel, SHK_MESSAGE_REPLY, shk_reply_codec, &reply);
}

static void play_meeting(shk_channel_t *channel, const shk_step_t *step) {
  shk_pingpong_request_t request = {0};
  uint32_t sender = 0;
  (void)shk_body_decode(&step->body, shk_pingpong_request_codec, &request);
  memcpy(&sender, request.peer.bytes, sizeof sender);
  shk_pingpong_result_t result = {.size_count = request.leads ? request.size_count : 0,
                                  .received_bytes_per_second = sender == SLOW_RANK ? 10e9 : 50e9};
  for (uint32_t i = 0; i < result.size_count; i++) {
    result.latencies[i] = (shk_latency_t){100, 1e3, 2e3, 2e3, 3e3};
  }
  reply_with(channel, shk_pair_reply_codec, &(shk_pair_reply_t){.result = result});
}

static void play_step(shk_channel_t *channel, uint32_t rank, const shk_step_t *step) {
  static shk_transport_info_t info = {.backend = "fabric",
                                      .provider = "simulated",
                                      .version = "0",
                                      .protocol = "simulated",
                                      .rail_count = 1,
                                      .rails = {{.name = "sim0"}}};
  shk_address_t address = {.length = sizeof rank};
  memcpy(address.bytes, &rank, sizeof rank);
  if (step->kind == SHK_STEP_OPEN) {
    reply_with(channel, shk_transport_info_codec, &info);
  } else if (step->kind == SHK_STEP_ATTACH) {
    reply_with(channel, shk_address_codec, &address);
  } else {
    play_meeting(channel, step);
  }
}

static void hear(crowd_t *crowd, uint32_t rank) {
  shk_channel_t *channel = &crowd->channels[rank];
  shk_message_t message = {0};
  shk_step_t step = {0};
  do {
    if (shk_channel_receive(channel, SHK_MAX_MESSAGE_BYTES, &message) != SHK_OK ||
        message.type == SHK_MESSAGE_SHUTDOWN) {
      shk_channel_close(channel);
      crowd->left++;
      return;
    }
    if (message.type == SHK_MESSAGE_STEP && shk_message_decode(&message, shk_step_codec, &step)) {
      play_step(channel, rank, &step);
    }
  } while (message.type != 0);
}

/* As often as real ranks do. */
static void beat(crowd_t *crowd) {
  uint64_t pulse = (uint64_t)shk_clock_ns();
  if (shk_clock_ns() >= crowd->beat_ns) {
    for (uint32_t rank = 1; rank <= crowd->joined; rank++) {
      (void)shk_channel_send(&crowd->channels[rank], SHK_MESSAGE_HEARTBEAT, shk_number_codec,
                             &pulse);
    }
    crowd->beat_ns = shk_clock_ns() + (SHK_SECOND / 4);
  }
}

static shk_status_t join(crowd_t *crowd, const shk_contact_t *contact, shk_error_t *error) {
  const uint32_t rank = crowd->joined + 1;
  shk_hello_t hello = {.rank = rank,
                       .version = SHK_VERSION,
                       .ranks = crowd->ranks,
                       .machine = rank,
                       .cpu_set = rank};
  shk_format(hello.node, sizeof hello.node, "sim%u", rank);
  shk_control_connection_t admission;
  SHK_TRY(shk_control_connect(contact, &hello, shk_clock_ns() + (10 * SHK_SECOND), NULL, &admission,
                              error));
  crowd->channels[++crowd->joined] = admission.channel;
  struct epoll_event event = {.events = EPOLLIN, .data.u32 = rank};
  return epoll_ctl(crowd->epoll, EPOLL_CTL_ADD, admission.channel.socket, &event) == 0
             ? SHK_OK
             : SHK_FAIL_ERRNO(error, "cannot watch a rank");
}

static shk_status_t play(crowd_t *crowd, const shk_contact_t *contact, shk_error_t *error) {
  while (crowd->joined + 1 < crowd->ranks) {
    SHK_TRY(join(crowd, contact, error));
    beat(crowd);
  }
  hear(crowd, crowd->joined); /* its first step may have come with its welcome */
  for (const int64_t end_ns = shk_clock_ns() + LONGEST_RUN_NS;
       crowd->left < crowd->joined && shk_clock_ns() < end_ns;) {
    struct epoll_event ready[EVENTS];
    const int count = epoll_wait(crowd->epoll, ready, EVENTS, 100);
    for (int i = 0; i < count; i++) {
      hear(crowd, ready[i].data.u32);
    }
    beat(crowd);
  }
  return SHK_OK;
}

/* Its own rank 0 cannot open the simulated provider, and is named too. */
static shk_status_t start_coordinator(shk_contact_t *contact, uint32_t ranks, pid_t *pid,
                                      shk_error_t *error) {
  int listener = -1;
  int token[2];
  SHK_TRY(shk_socket_listen(true, &contact->port, &listener, error));
  if (close(listener) != 0 || pipe(token) != 0 || write(token[1], TOKEN, strlen(TOKEN)) < 0 ||
      close(token[1]) != 0) {
    return SHK_FAIL_ERRNO(error, "cannot hand over the token");
  }
  char variables[4][64] = {"SHAKEDOWN_RANK=0"};
  shk_format(variables[1], sizeof variables[1], "SHAKEDOWN_RANKS=%u", ranks);
  shk_format(variables[2], sizeof variables[2], "SHAKEDOWN_COORDINATOR=127.0.0.1:%u",
             contact->port);
  shk_format(variables[3], sizeof variables[3], "SHAKEDOWN_TOKEN_FILE=/dev/fd/%d", token[0]);
  char *environment[] = {variables[0], variables[1], variables[2], variables[3], NULL};
  char words[][32] = {"cli/shakedown",        "pingpong", "--mode=sample", "--rounds=16",
                      "--provider=simulated", "--brief"};
  char *arguments[] = {words[0], words[1], words[2], words[3], words[4], words[5], NULL};
  return posix_spawn(pid, words[0], NULL, NULL, arguments, environment) == 0
             ? SHK_OK
             : SHK_FAIL(error, SHK_ERR_SYSTEM, "cannot start %s", words[0]);
}

static shk_status_t measure(crowd_t *crowd, shk_error_t *error) {
  const int64_t start_ns = shk_clock_ns();
  shk_contact_t contact = {.hosts = "127.0.0.1"};
  SHK_TRY(shk_token_read(TOKEN, &contact.token, error));
  pid_t coordinator = 0;
  SHK_TRY(shk_socket_reserve(crowd->ranks, error));
  SHK_TRY(start_coordinator(&contact, crowd->ranks, &coordinator, error));
  const shk_status_t status = play(crowd, &contact, error);
  struct rusage usage = {0};
  if (wait4(coordinator, NULL, 0, &usage) < 0) {
    return SHK_FAIL_ERRNO(error, "cannot wait for the coordinator");
  }
  (void)printf("%u simulated ranks, of which sim%d is slow: %.1f s, and a peak of %.0f MB\n",
               crowd->joined, SLOW_RANK, shk_seconds(shk_clock_ns() - start_ns),
               (double)usage.ru_maxrss * 1024 / 1e6);
  return status;
}

int main(int argc, char **argv) {
  uint64_t simulated = USUAL_RANKS;
  shk_error_t error = {"out of memory"};
  shk_status_t status =
      argc > 1 ? shk_parse_count(argv[1], SLOW_RANK, SHK_MAX_RANKS - 1, &simulated, &error)
               : SHK_OK;
  if (status == SHK_OK) {
    crowd_t crowd = {.channels = calloc(simulated + 1, sizeof(shk_channel_t)),
                     .ranks = (uint32_t)simulated + 1,
                     .epoll = epoll_create1(EPOLL_CLOEXEC)};
    status = crowd.channels == NULL ? SHK_ERR_NO_MEMORY : measure(&crowd, &error);
    free(crowd.channels);
  }
  if (status != SHK_OK) {
    (void)fprintf(stderr, "crowd_bench: %s\n", error.text);
  }
  return status == SHK_OK ? 0 : 1;
}
