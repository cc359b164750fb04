#include "cli/checks/coll/isolate.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/allocate.h"
#include "cli/checks/coll/bisect.h"
#include "cli/checks/pingpong/pingpong.h"
#include "cli/console.h"
#include "cli/coordinator/retest_command.h"

enum { MOST_ATTEMPTS = 4 };

typedef struct {
  shk_session_t *session;
  size_t first_finding;
  bool *involved;  /* for each host */
  uint32_t *hosts; /* those that are involved, and have no finding */
  uint32_t host_count;
  const shk_coll_failure_t *failure; /* that is being bisected */
} isolation_t;

static bool has_found(const isolation_t *isolation, shk_fault_t fault) {
  const shk_result_t *result = &isolation->session->run->result;
  for (size_t i = isolation->first_finding; i < result->finding_count; i++) {
    if (result->findings[i].fault == fault) {
      return true;
    }
  }
  return false;
}

static bool has_findings(const isolation_t *isolation) {
  return isolation->session->run->result.finding_count > isolation->first_finding;
}

/* The coordinator blames lost ranks itself. */
static bool lost_a_rank(const shk_session_t *session) {
  const shk_ranks_t *ranks = &session->run->ranks;
  for (uint32_t rank = 0; rank < ranks->size; rank++) {
    if (session->took_part[rank] && !shk_ranks_alive(ranks, rank)) {
      return true;
    }
  }
  return false;
}

static void list_suspects(isolation_t *isolation) {
  const shk_session_t *session = isolation->session;
  const shk_run_t *run = session->run;
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    isolation->involved[host] = false;
  }
  isolation->host_count = 0;
  for (uint32_t rank = 0; rank < run->ranks.size; rank++) {
    const uint32_t host = run->rank_map.host_of_rank[rank];
    if (session->took_part[rank] && shk_session_can_use(session, rank) &&
        !isolation->involved[host]) {
      isolation->involved[host] = true;
      isolation->hosts[isolation->host_count++] = host;
    }
  }
}

static void select_hosts(const isolation_t *isolation, const uint32_t *hosts, uint32_t count,
                         shk_session_t *retry) {
  const shk_run_t *run = retry->run;
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    isolation->involved[host] = false;
  }
  for (uint32_t i = 0; i < count; i++) {
    isolation->involved[hosts[i]] = true;
  }
  for (uint32_t rank = 0; rank < run->ranks.size; rank++) {
    const bool takes_part = isolation->session->took_part[rank] &&
                            shk_session_can_use(retry, rank) &&
                            isolation->involved[run->rank_map.host_of_rank[rank]];
    retry->colors[rank] = takes_part ? 0 : SHK_NO_COLOR;
  }
}

static shk_retry_t retry_on(void *context, const uint32_t *hosts, uint32_t count) {
  const isolation_t *isolation = context;
  shk_check_t unlisted = {0};
  shk_session_t retry;
  shk_comm_split_t split = {0};
  shk_trial_t trial = isolation->failure->trial;
  trial.data_folder = NULL;
  shk_console_progress("looking closer, with %s on %u hosts", shk_trial_phrase(&trial).text, count);
  shk_session_open(&retry, isolation->session->run, &unlisted, isolation->session->rail);
  select_hosts(isolation, hosts, count, &retry);
  (void)(shk_session_form(&retry, &trial, &split) && shk_session_measure(&retry, &split, &trial));
  const bool wants_wrong_data = isolation->failure == &isolation->session->wrong;
  shk_retry_t outcome = SHK_RETRY_CLEAN;
  if (unlisted.status == SHK_CHECK_INCOMPLETE || lost_a_rank(&retry)) {
    outcome = SHK_RETRY_IMPOSSIBLE;
  } else if (wants_wrong_data ? retry.wrong.seen : retry.stall.seen) {
    outcome = SHK_RETRY_FAILED;
  }
  shk_comm_split_free(&split);
  shk_session_close(&retry);
  return outcome;
}

static void write_retest(const shk_run_t *run, const shk_trial_t *trial, const uint32_t *hosts,
                         uint32_t count, shk_text_t *out) {
  const shk_call_t *call = &trial->request.call;
  char work[160];
  shk_format(work, sizeof work, "%s -d %s -o %s", shk_collective_info(call->collective)->name,
             shk_type_info(call->type)->name, shk_op_name(call->op));
  if (trial->size_is_input) {
    shk_format_append(work, sizeof work, " --size %" PRIu64, trial->size);
  } else {
    shk_format_append(work, sizeof work, " -b %" PRIu64 " -e %" PRIu64, trial->size, trial->size);
  }
  const shk_retest_request_t request = {.kind = SHK_RETEST_COLL,
                                        .work = work,
                                        .transport = shk_network_traits(run->network),
                                        .hosts = hosts,
                                        .host_count = count};
  shk_retest_write(run, &request, out);
}

/* The retest is on all of `finding->hosts`, though only the first is a node's subject. */
static void add_finding(const isolation_t *isolation, shk_finding_t *finding,
                        const char *conclusion) {
  shk_run_t *run = isolation->session->run;
  shk_text_t retest = {0};
  write_retest(run, &isolation->failure->trial, finding->hosts, finding->host_count, &retest);
  finding->retest = retest.data;
  finding->host_count = finding->kind == SHK_KIND_NODE ? 1 : finding->host_count;
  shk_format(finding->rail, sizeof finding->rail, "%s", shk_session_rail(isolation->session));
  shk_format(finding->message, sizeof finding->message, "%s; %s", conclusion,
             isolation->failure->what);
  shk_result_add_finding(&run->result, finding);
  shk_text_free(&retest);
}

static bool blame_by_bisection(isolation_t *isolation, const shk_coll_failure_t *failure,
                               shk_fault_t fault) {
  uint32_t found[3];
  isolation->failure = failure;
  list_suspects(isolation);
  if (!shk_bisect(isolation->hosts, isolation->host_count, retry_on, isolation, found)) {
    return false;
  }
  add_finding(
      isolation,
      &(shk_finding_t){.kind = SHK_KIND_NODE, .fault = fault, .hosts = found, .host_count = 3},
      fault == SHK_FAULT_CORRUPT
          ? "makes collectives come out wrong; seen with 2 partners that are clean together"
          : "makes collectives hang; seen with 2 partners that finish together");
  return true;
}

static void judge_wrong_data(isolation_t *isolation) {
  const shk_coll_failure_t *wrong = &isolation->session->wrong;
  if (has_found(isolation, SHK_FAULT_CORRUPT)) {
    shk_result_note(&isolation->session->run->result, "%s", wrong->what);
  } else if (!blame_by_bisection(isolation, wrong, SHK_FAULT_CORRUPT)) {
    const bool alone =
        isolation->host_count == 1 && !has_findings(isolation) && !lost_a_rank(isolation->session);
    add_finding(isolation,
                &(shk_finding_t){.kind = alone ? SHK_KIND_NODE : SHK_KIND_CLUSTER,
                                 .fault = SHK_FAULT_CORRUPT,
                                 .hosts = isolation->hosts,
                                 .host_count = isolation->host_count},
                alone ? "gives wrong data all by itself"
                      : "gives wrong data, which neither pairs nor halves pin on a node");
  }
}

static void judge_stall(isolation_t *isolation) {
  shk_session_t *session = isolation->session;
  if (lost_a_rank(session) || has_findings(isolation)) {
    shk_result_note(&session->run->result, "%s", session->stall.what);
  } else if (!blame_by_bisection(isolation, &session->stall, SHK_FAULT_UNREACHABLE)) {
    shk_check_give_up(session->check, "%s; neither pairs nor halves show a culprit",
                      session->stall.what);
  }
}

static void judge_shortfall(isolation_t *isolation) {
  shk_shortfall_t *shortfall = &isolation->session->shortfall;
  shk_finding_t finding = shortfall->finding;
  shk_result_t *result = &isolation->session->run->result;
  if (has_findings(isolation) || !shortfall->is_fault) {
    shk_result_note(result, "%s%s", finding.message,
                    has_findings(isolation) ? "" : "; a retest by pairs did not confirm it");
    return;
  }
  list_suspects(isolation);
  const bool of_all = finding.kind == SHK_KIND_CLUSTER;
  finding.hosts = of_all ? isolation->hosts : shortfall->hosts;
  finding.host_count = of_all ? isolation->host_count : finding.host_count;
  shk_format(finding.rail, sizeof finding.rail, "%s", shk_session_rail(isolation->session));
  shk_result_add_finding(result, &finding);
}

static void follow_up(isolation_t *isolation) {
  shk_session_t *session = isolation->session;
  list_suspects(isolation);
  const bool needs_pair_tests = session->wrong.seen || session->shortfall.seen ||
                                (session->stall.seen && !lost_a_rank(session));
  /* A very slow node can stall a collective; in `check`, pingpong has looked for one already. */
  const bool judges_speed =
      session->shortfall.seen ||
      (session->stall.seen && session->run->settings->command == SHK_COMMAND_COLL);
  if (needs_pair_tests && isolation->host_count >= 2) {
    shk_pingpong_follow_up(session->run, session->check, session->rail, isolation->involved,
                           judges_speed);
  }
  if (session->wrong.seen) {
    judge_wrong_data(isolation);
  }
  if (session->stall.seen) {
    judge_stall(isolation);
  }
  if (session->shortfall.seen) {
    judge_shortfall(isolation);
  }
}

static void isolate(shk_session_t *session) {
  const shk_result_t *result = &session->run->result;
  isolation_t isolation = {.session = session,
                           .first_finding = result->finding_count,
                           .involved = shk_allocate(result->host_count, sizeof(bool)),
                           .hosts = shk_allocate(result->host_count, sizeof(uint32_t))};
  follow_up(&isolation);
  free(isolation.involved);
  free(isolation.hosts);
}

static void mark_untested(const shk_session_t *session) {
  shk_run_t *run = session->run;
  for (uint32_t rank = 0; rank < run->ranks.size; rank++) {
    if (session->took_part[rank]) {
      shk_run_host_of(run, rank)->missed = true;
    }
  }
}

void shk_coll_run_and_isolate(shk_run_t *run, shk_check_t *check, uint32_t rail,
                              shk_coll_mode_fn *mode, void *context) {
  bool again = true;
  for (int attempt = 1; again; attempt++) {
    shk_session_t session;
    shk_session_open(&session, run, check, rail);
    mode(&session, context);
    isolate(&session);
    again = session.stall.seen && check->status != SHK_CHECK_INCOMPLETE &&
            attempt < MOST_ATTEMPTS && shk_session_usable_hosts(&session) >= 2;
    if (session.stall.seen && !again) {
      mark_untested(&session);
    }
    shk_session_close(&session);
  }
}
