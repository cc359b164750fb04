#include "cli/checks/coll/session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "cli/allocate.h"
#include "cli/checks/coll/memory_check.h"
#include "core/base/clock.h"
#include "core/base/random.h"
#include "transport/collectives/communicator.h"

/* Beyond the timeout, a wait allows so long for each byte that a peer may be busy with. */
enum {
  FILLING_NS_A_BYTE = 4,
  MPI_CALL_NS_A_BYTE = 100, /* MPI shows no progress within a call */
  WRITING_NS_A_BYTE = 200,
  LARGEST_MPI_CALL = 1 << 30,
};

/* --inject slow imitates a link of 50 MB/s. */
enum { DRILL_NS_A_BYTE = 20, DRILLS_IN_A_TIMEOUT = 16 };
#define SHORTEST_DRILL_NS (10 * SHK_MILLISECOND)
/* The root of a gather connects to every rank in its first call, while the others see no progress.
 */
#define CONNECTING_NS_A_RANK (10 * SHK_MILLISECOND)
#define LONGEST_ALLOWANCE_NS (3600 * SHK_SECOND)

/* One step, sent to all the members. */
typedef struct {
  shk_session_t *session;
  shk_comm_split_t *split;
  const shk_trial_t *trial;
  bool failed;
} round_t;

/* The trial that is bisected if the groups fail to connect. */
static const shk_trial_t connection_trial = {
    .request = {.call = {.collective = SHK_ALL_REDUCE, .type = SHK_TYPE_FLOAT},
                .iterations = 1,
                .aggregated = 1,
                .buffer_sets = 1,
                .checks = 1},
    .size = 4};

void shk_session_open(shk_session_t *session, shk_run_t *run, shk_check_t *check, uint32_t rail) {
  *session = (shk_session_t){.run = run,
                             .check = check,
                             .rail = rail,
                             .colors = shk_allocate(run->ranks.size, sizeof(uint64_t)),
                             .took_part = shk_allocate(run->ranks.size, sizeof(bool)),
                             .started = (uint64_t)time(NULL)};
}

void shk_session_close(shk_session_t *session) {
  free(session->colors);
  free(session->took_part);
  *session = (shk_session_t){0};
}

const char *shk_session_rail(const shk_session_t *session) {
  return shk_rail_nic(shk_network_rail(session->run->network, session->rail));
}

bool shk_session_can_use(const shk_session_t *session, uint32_t rank) {
  return shk_network_reaches(session->run, rank, session->rail) &&
         shk_run_host_of(session->run, rank)->blame == SHK_HOST_UNTESTED;
}

uint32_t shk_session_usable_hosts(const shk_session_t *session) {
  uint32_t count = 0;
  for (uint32_t host = 0; host < session->run->result.host_count; host++) {
    count += shk_session_can_use(session, session->run->rank_map.rank_of_host[host]) ? 1 : 0;
  }
  return count;
}

/* Only the first failure is recorded, since it causes the others. */
static void fail(round_t *round, uint32_t rank, shk_status_t status, const char *why) {
  shk_session_t *session = round->session;
  shk_run_t *run = session->run;
  if (round->failed) {
    return;
  }
  round->failed = true;
  for (uint32_t i = 0; i < round->split->count; i++) {
    shk_ranks_cancel(&run->ranks, round->split->members[i].rank);
  }
  if (status == SHK_ERR_NO_MEMORY || status == SHK_ERR_INVALID || status == SHK_ERR_UNAVAILABLE) {
    shk_check_give_up(session->check, "rank %u (%s): %s", rank, shk_run_host_of(run, rank)->label,
                      why);
  } else if (shk_ranks_stop_reason(&run->ranks) == NULL) {
    session->stall = (shk_coll_failure_t){.seen = true, .trial = *round->trial};
    shk_format(session->stall.what, sizeof session->stall.what, "%s stalled; rank %u (%s): %s",
               round->trial == &connection_trial ? "forming the group"
                                                 : shk_trial_phrase(round->trial).text,
               rank, shk_run_host_of(run, rank)->label, why);
  }
}

/* Returns whether there was a body, which a failure may have too. */
static bool take_reply(round_t *round, uint32_t rank, const shk_reply_t *reply, shk_codec_fn *codec,
                       void *message) {
  const bool decoded = reply != NULL && shk_body_decode(&reply->body, codec, message);
  if (reply != NULL && reply->status != SHK_OK) {
    fail(round, rank, reply->status, reply->error.text);
  } else if (!decoded) {
    fail(round, rank, SHK_ERR_PEER, reply == NULL ? "it was lost" : "its reply was malformed");
  }
  return decoded;
}

static shk_comm_member_t *member_of(const round_t *round, uint32_t rank) {
  return &round->split->members[round->split->member_of_rank[rank]];
}

static void on_attached(void *context, uint32_t rank, const shk_reply_t *reply) {
  round_t *round = context;
  (void)take_reply(round, rank, reply, shk_address_codec,
                   &round->split->addresses[round->split->member_of_rank[rank]]);
}

static void on_grouped(void *context, uint32_t rank, const shk_reply_t *reply) {
  (void)take_reply(context, rank, reply, shk_group_reply_codec, &member_of(context, rank)->joined);
}

static void record_wrong(const round_t *round, const shk_comm_member_t *member) {
  const shk_run_t *run = round->session->run;
  const shk_comm_group_t *group = &round->split->groups[member->group];
  const shk_coll_result_t *result = &member->result;
  const shk_type_t type = round->trial->request.call.type;
  shk_coll_failure_t *wrong = &round->session->wrong;
  char actual[32];
  char expected[32];
  shk_element_format(type, result->wrong.actual_bits, actual, sizeof actual);
  shk_element_format(type, result->wrong.expected_bits, expected, sizeof expected);
  *wrong = (shk_coll_failure_t){.seen = true, .trial = *round->trial};
  shk_format(wrong->what, sizeof wrong->what,
             "%s gave rank %u (%s) %" PRIu64 " wrong element%s: number %" PRIu64
             " of iteration %u was %s (0x%" PRIx64 ") for %s (0x%" PRIx64 ")",
             shk_trial_phrase(round->trial).text, member->rank,
             shk_run_host_of(run, member->rank)->label, result->wrong.count,
             shk_plural(result->wrong.count), result->wrong.offset, result->wrong_iteration, actual,
             result->wrong.actual_bits, expected, result->wrong.expected_bits);
  if (result->wrong_sender < group->size) {
    shk_format_append(wrong->what, sizeof wrong->what, ", of rank %u's data",
                      group->members[result->wrong_sender].rank);
  }
}

static void on_measured(void *context, uint32_t rank, const shk_reply_t *reply) {
  round_t *round = context;
  shk_session_t *session = round->session;
  shk_comm_member_t *member = member_of(round, rank);
  shk_coll_reply_t measured = {0};
  if (!take_reply(round, rank, reply, shk_coll_reply_codec, &measured)) {
    return;
  }
  member->result = measured.result;
  if (measured.result.wrong.count > 0 && !session->wrong.seen) {
    record_wrong(round, member);
  }
  if (measured.saved != SHK_OK) {
    fail(round, rank, SHK_ERR_UNAVAILABLE, measured.why_not.text);
  }
  /* A rank that is alone in its group has not used its node's network. */
  const bool has_partner = round->split->groups[member->group].size > 1;
  if (!round->failed && (has_partner || session->run->rank_map.nodes == 1)) {
    shk_run_host_of(session->run, rank)->measured = true;
  }
}

/* Also checks for ranks that were lost between two steps, which the others would wait for in
 * vain. */
static bool can_continue(round_t *round) {
  shk_session_t *session = round->session;
  const char *reason = shk_ranks_stop_reason(&session->run->ranks);
  if (reason != NULL) {
    if (!session->run->ends_when_stopped) {
      shk_check_give_up(session->check, "%s during the collectives", reason);
    }
    return false;
  }
  for (uint32_t i = 0; i < round->split->count; i++) {
    if (!shk_ranks_alive(&session->run->ranks, round->split->members[i].rank)) {
      fail(round, round->split->members[i].rank, SHK_ERR_PEER, "it was lost");
    }
  }
  return !round->failed;
}

static void send_group(shk_run_t *run, const shk_comm_group_t *group) {
  shk_group_step_t step = {.ranks = group->size,
                           .first_step = shk_run_take_numbers(run, shk_group_steps(group->size)),
                           .timeout_ns = run->ranks.timeout_ns,
                           .addresses = group->addresses};
  for (step.rank = 0; step.rank < group->size; step.rank++) {
    shk_ranks_send(&run->ranks, group->members[step.rank].rank, SHK_STEP_GROUP,
                   shk_group_step_codec, &step, 2 * step.timeout_ns);
  }
}

bool shk_session_form(shk_session_t *session, const shk_trial_t *first, shk_comm_split_t *split) {
  shk_trial_t fitted = *first;
  shk_error_t error;
  shk_comm_split_make(session->colors, session->run->ranks.size, split);
  if (shk_trial_fit_pinned(session->run, split, &fitted, &error) != SHK_OK) {
    shk_check_give_up(session->check, "%s", error.text);
    return false;
  }
  return shk_session_connect(session, split);
}

bool shk_session_connect(shk_session_t *session, shk_comm_split_t *split) {
  shk_run_t *run = session->run;
  round_t round = {.session = session, .split = split, .trial = &connection_trial};
  for (uint32_t i = 0; i < split->count; i++) {
    session->took_part[split->members[i].rank] = true;
    shk_network_attach(run, split->members[i].rank, session->rail,
                       split->groups[split->members[i].group].size);
  }
  shk_ranks_gather(&run->ranks, on_attached, &round);
  if (!can_continue(&round)) {
    return false;
  }
  for (uint32_t group = 0; group < split->group_count; group++) {
    send_group(run, &split->groups[group]);
  }
  shk_ranks_gather(&run->ranks, on_grouped, &round);
  return can_continue(&round);
}

static int64_t allowance_ns(uint64_t bytes, uint32_t ns_a_byte) {
  return (int64_t)SHK_MIN((double)bytes * ns_a_byte, (double)LONGEST_ALLOWANCE_NS);
}

static shk_step_kind_t apply_drill(const shk_run_t *run, uint32_t rank, uint64_t bytes,
                                   shk_coll_request_t *request) {
  const shk_drill_fault_t drill = shk_run_drill_of(run, rank);
  request->drill_corrupt = drill == SHK_DRILL_CORRUPT;
  if (drill == SHK_DRILL_SLOW) {
    const int64_t delay_ns = SHORTEST_DRILL_NS + allowance_ns(bytes, DRILL_NS_A_BYTE);
    request->drill_delay_ns = SHK_MIN(delay_ns, run->ranks.timeout_ns / DRILLS_IN_A_TIMEOUT);
  }
  return shk_step_for_drill(drill, SHK_STEP_COLL);
}

static void send_trial(const round_t *round, shk_comm_member_t *member, uint64_t seed) {
  shk_run_t *run = round->session->run;
  const char *folder = round->trial->data_folder;
  shk_coll_step_t step = {.request = shk_trial_request(round->trial, round->split, member),
                          .files = {.rank = member->rank, .started = round->session->started}};
  member->result = (shk_coll_result_t){0};
  if (step.request.call.count == 0) {
    return;
  }
  const uint64_t bytes =
      shk_call_bytes(&step.request.call, round->split->groups[member->group].size);
  const int64_t stall_ns =
      run->ranks.timeout_ns + allowance_ns(bytes, FILLING_NS_A_BYTE * step.request.buffer_sets);
  step.timeout_ns = stall_ns + allowance_ns(folder == NULL ? 0 : bytes, WRITING_NS_A_BYTE);
  step.timeout_ns += round->split->groups[member->group].size * CONNECTING_NS_A_RANK;
  if (run->placement->for_mpi) {
    step.timeout_ns += allowance_ns(SHK_MIN(bytes, (uint64_t)LARGEST_MPI_CALL), MPI_CALL_NS_A_BYTE);
  }
  step.request.seed = shk_hash_add(seed, member->group);
  shk_format(step.files.folder, sizeof step.files.folder, "%s", folder == NULL ? "" : folder);
  const shk_step_kind_t kind = apply_drill(run, member->rank, bytes, &step.request);
  shk_ranks_send(&run->ranks, member->rank, kind, shk_coll_step_codec, &step, stall_ns);
}

bool shk_session_measure(shk_session_t *session, shk_comm_split_t *split,
                         const shk_trial_t *trial) {
  shk_run_t *run = session->run;
  shk_trial_t fitted = *trial;
  shk_error_t error;
  if (shk_trial_fit(run, split, &fitted, &error) != SHK_OK) {
    shk_check_give_up(session->check, "%s", error.text);
    return false;
  }
  round_t round = {.session = session, .split = split, .trial = &fitted};
  const uint64_t seed = shk_hash_add(run->seed, shk_run_take_numbers(run, 1));
  for (uint32_t i = 0; i < split->count; i++) {
    send_trial(&round, &split->members[i], seed);
  }
  shk_ranks_gather(&run->ranks, on_measured, &round);
  return can_continue(&round);
}
