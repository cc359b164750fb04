#include "cli/coordinator/ranks.h"

#include <stdlib.h>
#include <string.h>

#include "cli/console.h"
#include "cli/coordinator/interrupt.h"
#include "cli/version.h"
#include "core/base/clock.h"

enum { POLL_MS = 20, TIMEOUTS_TO_JOIN = 3 };

#define TEND_EVERY_NS (40 * SHK_MILLISECOND)
#define SHORTEST_SILENCE_NS (2 * SHK_SECOND) /* several heartbeats */
/* A rank may be stuck only because its partner has frozen, so the frozen one must be found first.
 */
#define SILENCE_FIRST_NS (1500 * SHK_MILLISECOND)
#define SHORTEST_JOIN_NS (5 * SHK_SECOND)
#define FIRST_JOIN_NS (60 * SHK_SECOND) /* a launcher may take long to start anything */
#define SOONEST_ABORT_NS SHK_SECOND
#define STOPPING_NS SHK_SECOND
#define LEAVING_NS (3 * SHK_SECOND)

/* `wanted` is NULL for all. */
static shk_status_t await_launch(shk_crew_t *crew, const shk_server_config_t *server,
                                 const bool *wanted, shk_error_t *error) {
  crew->line_count = 0;
  crew->broken = false;
  crew->networked = false;
  crew->troubled = false;
  crew->any_joined = false;
  for (uint32_t rank = 0; rank < crew->size; rank++) {
    shk_member_t *member = &crew->members[rank];
    free(member->reason);
    if (wanted == NULL || wanted[rank]) {
      *member = (shk_member_t){.line = crew->line_count, .node = member->node};
      crew->member_on_line[crew->line_count++] = rank;
    } else {
      *member = (shk_member_t){.state = SHK_MEMBER_GONE, .node = member->node};
    }
  }
  crew->awaited = crew->line_count;
  shk_server_config_t config = *server;
  config.silence_ns = SHK_MAX(crew->timeout_ns, SHORTEST_SILENCE_NS);
  return shk_server_open(&config, &crew->server, error);
}

shk_status_t shk_crew_open(shk_crew_t *crew, const shk_server_config_t *server, int64_t timeout_ns,
                           shk_error_t *error) {
  *crew = (shk_crew_t){.timeout_ns = timeout_ns, .activity = "the start"};
  crew->members = calloc(server->ranks, sizeof *crew->members);
  crew->member_on_line = calloc(server->ranks, sizeof *crew->member_on_line);
  if (crew->members == NULL || crew->member_on_line == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  crew->size = server->ranks;
  return await_launch(crew, server, NULL, error);
}

const char *shk_crew_reason_to_end(const shk_crew_t *crew) {
  if (shk_interrupted()) {
    return "the run was interrupted";
  }
  const bool spent = crew->budget_ends_ns != 0 && shk_clock_ns() >= crew->budget_ends_ns;
  return spent ? "the run used up its --budget" : NULL;
}

const char *shk_crew_stop_reason(const shk_crew_t *crew) {
  const char *reason = shk_crew_reason_to_end(crew);
  return reason == NULL && crew->broken ? "MPI lost a rank" : reason;
}

bool shk_crew_has(const shk_crew_t *crew, uint32_t rank) {
  const shk_member_state_t state = crew->members[rank].state;
  return state == SHK_MEMBER_IDLE || state == SHK_MEMBER_BUSY;
}

static void send_to(shk_crew_t *crew, uint32_t rank, shk_message_type_t type, shk_codec_fn *codec,
                    void *message) {
  if (shk_crew_has(crew, rank)) {
    shk_server_send(crew->server, crew->members[rank].line, type, codec, message);
  }
}

static void dismiss(shk_crew_t *crew, uint32_t rank, bool together) {
  send_to(crew, rank, SHK_MESSAGE_DISMISSAL, shk_flag_codec, &together);
}

/* MPI libraries abort, or block, in a healthy rank whose peer cannot be reached. Only a rank that
 * dies while all is going well has surely died of itself. */
static bool is_doubtful(const shk_crew_t *crew, const shk_member_t *member, shk_absence_t absence) {
  const bool waiting =
      member->state == SHK_MEMBER_BUSY &&
      (member->step == SHK_STEP_OPEN || shk_clock_ns() - member->ordered_ns > SOONEST_ABORT_NS);
  return crew->fragile && crew->networked &&
         (absence == SHK_ABSENCE_STUCK ||
          (absence == SHK_ABSENCE_VANISHED && (waiting || crew->troubled)));
}

static void lose(shk_crew_t *crew, uint32_t rank, shk_absence_t absence, const char *reason) {
  shk_member_t *member = &crew->members[rank];
  const shk_member_state_t was = member->state;
  if (was == SHK_MEMBER_GONE) {
    return;
  }
  dismiss(crew, rank, false);
  shk_server_drop(crew->server, member->line);
  /* Once the launch is broken, its launcher ends the other ranks. */
  const bool ended = absence == SHK_ABSENCE_VANISHED || absence == SHK_ABSENCE_TERMINATED;
  member->doubtful = is_doubtful(crew, member, absence);
  member->state = SHK_MEMBER_GONE;
  member->absence = crew->broken && ended ? SHK_ABSENCE_EXCUSED : absence;
  crew->broken = crew->fragile;
  member->gone_ns = shk_clock_ns();
  member->reason = reason == NULL ? NULL : strdup(reason);
  member->activity = crew->activity;
  crew->awaited -= was == SHK_MEMBER_AWAITED ? 1 : 0;
  if (was == SHK_MEMBER_BUSY) {
    crew->busy--;
    crew->on_reply(crew->reply_context, rank, NULL);
  }
}

void shk_crew_excuse(shk_crew_t *crew, uint32_t rank) {
  lose(crew, rank, SHK_ABSENCE_EXCUSED, NULL);
}

void shk_crew_not_started(shk_crew_t *crew, uint32_t rank, const char *reason) {
  lose(crew, rank, SHK_ABSENCE_NOT_STARTED, reason);
}

static bool differs(const shk_crew_t *crew, const shk_hello_t *hello, bool understood,
                    shk_error_t *difference) {
  if (!understood || strcmp(hello->version, SHK_VERSION) != 0) {
    shk_error_set(difference, "runs shakedown %s, and the coordinator " SHK_VERSION,
                  hello->version);
    return true;
  }
  if (hello->ranks != crew->line_count) {
    shk_error_set(difference, "counts %u ranks, and the coordinator %u", hello->ranks,
                  crew->line_count);
    return true;
  }
  return false;
}

static bool on_hello(void *context, const shk_hello_t *hello, bool understood,
                     shk_error_t *refusal) {
  shk_crew_t *crew = context;
  const uint32_t rank = crew->member_on_line[hello->rank];
  shk_member_t *member = &crew->members[rank];
  if (member->state != SHK_MEMBER_AWAITED) {
    shk_error_set(refusal, "the run has gone on without rank %u", hello->rank);
    return false;
  }
  if (shk_host_name_check(hello->node, refusal) != SHK_OK) {
    return false;
  }
  free(member->node);
  member->node = strdup(hello->node);
  if (differs(crew, hello, understood, refusal)) {
    lose(crew, rank, SHK_ABSENCE_OTHER_VERSION, refusal->text);
    return false;
  }
  member->state = SHK_MEMBER_IDLE;
  member->joined = true;
  member->settings = hello->settings;
  member->machine = hello->machine;
  member->cpu_set = hello->cpu_set;
  member->cores = hello->cores;
  crew->any_joined = true;
  crew->awaited--;
  crew->changed_ns = shk_clock_ns();
  if (crew->launch != NULL) {
    shk_launch_joined(crew->launch, hello->rank);
  }
  return true;
}

static void on_loss(void *context, uint32_t line, shk_status_t cause) {
  shk_crew_t *crew = context;
  lose(crew, crew->member_on_line[line],
       cause == SHK_ERR_TIMEOUT ? SHK_ABSENCE_SILENT : SHK_ABSENCE_VANISHED,
       cause == SHK_ERR_INVALID ? "it sent a malformed message" : NULL);
}

static void on_message(void *context, uint32_t line, const shk_message_t *message) {
  shk_crew_t *crew = context;
  const uint32_t rank = crew->member_on_line[line];
  shk_member_t *member = &crew->members[rank];
  uint64_t pulse = 0;
  shk_reply_t reply = {0};
  if (message->type == SHK_MESSAGE_HEARTBEAT &&
      shk_message_decode(message, shk_number_codec, &pulse)) {
    if (pulse != member->pulse) {
      member->pulse = pulse;
      member->deadline_ns = shk_clock_ns() + member->stall_ns;
    }
  } else if (message->type == SHK_MESSAGE_REPLY && member->state == SHK_MEMBER_BUSY &&
             shk_message_decode(message, shk_reply_codec, &reply)) {
    member->state = SHK_MEMBER_IDLE;
    crew->troubled = crew->troubled || (crew->networked && reply.status != SHK_OK);
    crew->busy--;
    crew->on_reply(crew->reply_context, rank, &reply);
  } else if (message->type == SHK_MESSAGE_TERMINATED) {
    lose(crew, rank, SHK_ABSENCE_TERMINATED, NULL);
  } else {
    on_loss(crew, line, SHK_ERR_INVALID);
  }
}

/* Gives up an awaited rank. `absence` holds unless something shows that its node is not the cause.
 */
static void lose_awaited(shk_crew_t *crew, uint32_t rank, shk_absence_t absence,
                         const char *reason) {
  const shk_launch_t *launch = crew->launch;
  const uint32_t line = crew->members[rank].line;
  const char *shortage = shk_server_shortage(crew->server);
  if (absence != SHK_ABSENCE_NOT_STARTED && shortage != NULL) {
    lose(crew, rank, SHK_ABSENCE_NOT_LAUNCHED, shortage);
  } else if (launch != NULL && shk_launch_rank_is_waiting(launch, line)) {
    lose(crew, rank, SHK_ABSENCE_NOT_CONNECTED, NULL);
  } else if (absence == SHK_ABSENCE_NEVER_JOINED && launch != NULL &&
             shk_launch_step_is_silent(launch, line)) {
    lose(crew, rank, SHK_ABSENCE_NOT_LAUNCHED,
         "its launcher started no rank in time (if it is only slow, give --join-timeout)");
  } else {
    lose(crew, rank, absence, reason);
  }
}

/* For ranks that have joined, the control connection tells more than their launcher can. */
static void on_launcher_end(void *context, uint32_t first, uint32_t count, bool node_is_down,
                            const char *reason) {
  shk_crew_t *crew = context;
  for (uint32_t line = first; line < first + count; line++) {
    const uint32_t rank = crew->member_on_line[line];
    if (crew->members[rank].state == SHK_MEMBER_AWAITED) {
      lose_awaited(crew, rank, node_is_down ? SHK_ABSENCE_NOT_STARTED : SHK_ABSENCE_NOT_LAUNCHED,
                   reason);
    }
  }
}

/* If the coordinator itself was held up, the ranks get that time back. */
static void find_the_stuck(shk_crew_t *crew, int64_t now_ns) {
  const int64_t away_ns = now_ns - crew->tended_ns;
  for (uint32_t rank = 0; rank < crew->size && crew->busy > 0; rank++) {
    shk_member_t *member = &crew->members[rank];
    member->deadline_ns += away_ns > SHK_SECOND ? away_ns : 0;
    if (member->state == SHK_MEMBER_BUSY && now_ns > member->deadline_ns) {
      lose(crew, rank, SHK_ABSENCE_STUCK, NULL);
    }
  }
}

static void poll_crew(shk_crew_t *crew) {
  const shk_server_events_t events = {on_hello, on_message, on_loss, crew};
  shk_server_poll(crew->server, POLL_MS, &events);
  const int64_t now_ns = shk_clock_ns();
  if (now_ns - crew->tended_ns >= TEND_EVERY_NS) {
    if (crew->launch != NULL) {
      shk_launch_poll(crew->launch, on_launcher_end, crew);
    }
    find_the_stuck(crew, now_ns);
    crew->tended_ns = now_ns;
  }
}

int64_t shk_crew_join_wait(const shk_crew_t *crew) {
  const int64_t least_ns = SHK_MAX(SHORTEST_JOIN_NS, crew->join_timeout_ns);
  return SHK_MAX(TIMEOUTS_TO_JOIN * crew->timeout_ns, least_ns);
}

static bool is_worth_waiting(shk_crew_t *crew) {
  if (crew->launch != NULL && shk_launch_is_starting(crew->launch)) {
    crew->changed_ns = shk_clock_ns();
  }
  const int64_t wait_ns = shk_crew_join_wait(crew);
  return shk_clock_ns() - crew->changed_ns < SHK_MAX(wait_ns, crew->any_joined ? 0 : FIRST_JOIN_NS);
}

void shk_crew_muster(shk_crew_t *crew) {
  crew->changed_ns = shk_clock_ns();
  crew->tended_ns = crew->changed_ns;
  while (crew->awaited > 0 && shk_crew_reason_to_end(crew) == NULL && is_worth_waiting(crew)) {
    poll_crew(crew);
    shk_console_progress("waiting for %u of %u ranks", crew->awaited, crew->line_count);
  }
  const bool stopped = shk_crew_reason_to_end(crew) != NULL;
  for (uint32_t rank = 0; rank < crew->size; rank++) {
    if (crew->members[rank].state == SHK_MEMBER_AWAITED && stopped) {
      shk_crew_excuse(crew, rank);
    } else if (crew->members[rank].state == SHK_MEMBER_AWAITED) {
      lose_awaited(crew, rank, SHK_ABSENCE_NEVER_JOINED, NULL);
    }
  }
}

void shk_crew_order(shk_crew_t *crew, uint32_t rank, shk_step_kind_t kind, shk_codec_fn *codec,
                    void *message, int64_t stall_ns) {
  shk_member_t *member = &crew->members[rank];
  if (member->state != SHK_MEMBER_IDLE) {
    return;
  }
  member->state = SHK_MEMBER_BUSY;
  member->stall_ns = SHK_MAX(stall_ns, SHORTEST_SILENCE_NS) + SILENCE_FIRST_NS;
  member->deadline_ns = shk_clock_ns() + member->stall_ns;
  member->step = kind;
  member->ordered_ns = shk_clock_ns();
  member->partner = rank;
  crew->networked = crew->networked || kind == SHK_STEP_OPEN;
  crew->busy++;
  shk_step_t step = {.kind = kind, .body = {.codec = codec, .message = message}};
  send_to(crew, rank, SHK_MESSAGE_STEP, shk_step_codec, &step);
}

void shk_crew_cancel(shk_crew_t *crew, uint32_t rank) {
  if (crew->members[rank].state == SHK_MEMBER_BUSY) {
    send_to(crew, rank, SHK_MESSAGE_CANCEL, NULL, NULL);
  }
}

static void stop_steps(shk_crew_t *crew) {
  for (uint32_t rank = 0; rank < crew->size; rank++) {
    shk_crew_cancel(crew, rank);
  }
  for (const int64_t end_ns = shk_clock_ns() + STOPPING_NS;
       crew->busy > 0 && shk_clock_ns() < end_ns;) {
    poll_crew(crew);
  }
  for (uint32_t rank = 0; rank < crew->size; rank++) {
    if (crew->members[rank].state == SHK_MEMBER_BUSY) {
      shk_crew_excuse(crew, rank);
    }
  }
}

void shk_crew_gather(shk_crew_t *crew, shk_reply_fn *on_reply, void *context) {
  crew->on_reply = on_reply;
  crew->reply_context = context;
  while (crew->busy > 0 && shk_crew_stop_reason(crew) == NULL) {
    poll_crew(crew);
  }
  if (crew->busy > 0) {
    stop_steps(crew);
  }
  crew->on_reply = NULL;
  crew->reply_context = NULL;
}

/* Hanging up first could reset a connection before its dismissal has been read. */
static void see_off(shk_crew_t *crew) {
  bool together = true;
  for (uint32_t line = 0; line < crew->line_count; line++) {
    together = together && shk_crew_has(crew, crew->member_on_line[line]);
  }
  for (uint32_t rank = 0; rank < crew->size; rank++) {
    dismiss(crew, rank, together);
  }
  const int64_t end_ns = shk_clock_ns() + LEAVING_NS;
  for (uint32_t rank = 0; rank < crew->size; rank++) {
    while (shk_crew_has(crew, rank) && shk_clock_ns() < end_ns) {
      poll_crew(crew);
    }
  }
}

static void end_launch(shk_crew_t *crew) {
  if (crew->server != NULL) {
    see_off(crew);
  }
  shk_server_close(crew->server);
  shk_launch_stop(crew->launch, SHK_SECOND);
  crew->server = NULL;
  crew->launch = NULL;
}

shk_status_t shk_crew_reopen(shk_crew_t *crew, const shk_server_config_t *server,
                             const bool *wanted, shk_error_t *error) {
  end_launch(crew);
  return await_launch(crew, server, wanted, error);
}

void shk_crew_close(shk_crew_t *crew) {
  end_launch(crew);
  for (uint32_t rank = 0; rank < crew->size; rank++) {
    free(crew->members[rank].node);
    free(crew->members[rank].reason);
  }
  free(crew->members);
  free(crew->member_on_line);
  *crew = (shk_crew_t){0};
}
