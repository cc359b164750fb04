#include "cli/checks/coll/isolate.h"

#include <inttypes.h>
#include <stdlib.h>

#include "cli/checks/coll/bisect.h"
#include "cli/checks/pingpong/pingpong.h"
#include "cli/console.h"
#include "cli/coordinator/retest.h"

enum { MOST_ATTEMPTS = 4 };

typedef struct {
  shk_session_t *session;
  size_t first_finding;
  bool *involved;  /* for each host */
  uint32_t *hosts; /* those that are, and still have a clean record */
  uint32_t host_count;
  const shk_trouble_t *trouble; /* that is being bisected */
} inquest_t;

static bool has_found(const inquest_t *inquest, shk_fault_t fault) {
  const shk_result_t *result = &inquest->session->run->result;
  for (size_t i = inquest->first_finding; i < result->finding_count; i++) {
    if (result->findings[i].fault == fault) {
      return true;
    }
  }
  return false;
}

static bool has_findings(const inquest_t *inquest) {
  return inquest->session->run->result.finding_count > inquest->first_finding;
}

/* The coordinator blames those itself. */
static bool lost_a_rank(const shk_session_t *session) {
  const shk_crew_t *crew = &session->run->crew;
  for (uint32_t rank = 0; rank < crew->size; rank++) {
    if (session->enlisted[rank] && !shk_crew_has(crew, rank)) {
      return true;
    }
  }
  return false;
}

static void list_suspects(inquest_t *inquest) {
  const shk_session_t *session = inquest->session;
  const shk_run_t *run = session->run;
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    inquest->involved[host] = false;
  }
  inquest->host_count = 0;
  for (uint32_t rank = 0; rank < run->crew.size; rank++) {
    const uint32_t host = run->roster.host_of_rank[rank];
    if (session->enlisted[rank] && shk_session_can_use(session, rank) && !inquest->involved[host]) {
      inquest->involved[host] = true;
      inquest->hosts[inquest->host_count++] = host;
    }
  }
}

static void enlist_hosts(const inquest_t *inquest, const uint32_t *hosts, uint32_t count,
                         shk_session_t *retry) {
  const shk_run_t *run = retry->run;
  for (uint32_t host = 0; host < run->result.host_count; host++) {
    inquest->involved[host] = false;
  }
  for (uint32_t i = 0; i < count; i++) {
    inquest->involved[hosts[i]] = true;
  }
  for (uint32_t rank = 0; rank < run->crew.size; rank++) {
    const bool plays = inquest->session->enlisted[rank] && shk_session_can_use(retry, rank) &&
                       inquest->involved[run->roster.host_of_rank[rank]];
    retry->colors[rank] = plays ? 0 : SHK_NO_COLOR;
  }
}

static shk_retry_t retry_on(void *context, const uint32_t *hosts, uint32_t count) {
  const inquest_t *inquest = context;
  shk_check_t unlisted = {0};
  shk_session_t retry;
  shk_lineup_t lineup = {0};
  shk_trial_t trial = inquest->trouble->trial;
  trial.data_folder = NULL;
  shk_console_progress("looking closer, with %s on %u hosts", shk_trial_phrase(&trial).text, count);
  if (shk_session_open(&retry, inquest->session->run, &unlisted, inquest->session->rail)) {
    enlist_hosts(inquest, hosts, count, &retry);
    (void)(shk_session_form(&retry, &trial, &lineup) &&
           shk_session_measure(&retry, &lineup, &trial));
  }
  const bool wants_wrong_data = inquest->trouble == &inquest->session->wrong;
  shk_retry_t outcome = SHK_RETRY_CLEAN;
  if (unlisted.status == SHK_CHECK_INCOMPLETE || lost_a_rank(&retry)) {
    outcome = SHK_RETRY_IMPOSSIBLE;
  } else if (wants_wrong_data ? retry.wrong.seen : retry.stall.seen) {
    outcome = SHK_RETRY_FAILED;
  }
  shk_lineup_free(&lineup);
  shk_session_close(&retry);
  return outcome;
}

static void write_retest(const shk_run_t *run, const shk_trial_t *trial, const uint32_t *hosts,
                         uint32_t count, shk_text_t *out) {
  const shk_call_t *call = &trial->request.call;
  shk_text_add(out, "shakedown coll %s -d %s -o %s", shk_collective_info(call->collective)->name,
               shk_type_info(call->type)->name, shk_op_name(call->op));
  if (trial->size_is_input) {
    shk_text_add(out, " --size %" PRIu64, trial->size);
  } else {
    shk_text_add(out, " -b %" PRIu64 " -e %" PRIu64, trial->size, trial->size);
  }
  shk_network_add_to_retest(run, out);
  if (run->roster.single_node || run->result.host_count == 1) {
    shk_text_add(out, " --local --ranks %u", run->crew.size);
    return;
  }
  if (run->placement->ranks_per_node > 1) {
    shk_text_add(out, " --ranks-per-node %u", run->placement->ranks_per_node);
  }
  shk_retest_add_launch(run->settings, out);
  shk_text_add(out, " --hosts '");
  shk_result_list_hosts(&run->result, hosts, count, false, out);
  shk_text_add(out, "'");
}

/* The retest is on all of `finding->hosts`, though only the first is a node's subject. */
static void add_finding(const inquest_t *inquest, shk_finding_t *finding, const char *conclusion) {
  shk_run_t *run = inquest->session->run;
  shk_text_t retest = {0};
  write_retest(run, &inquest->trouble->trial, finding->hosts, finding->host_count, &retest);
  finding->retest = retest.data;
  finding->host_count = finding->kind == SHK_KIND_NODE ? 1 : finding->host_count;
  shk_format(finding->rail, sizeof finding->rail, "%s", shk_session_rail(inquest->session));
  shk_format(finding->message, sizeof finding->message, "%s; %s", conclusion,
             inquest->trouble->what);
  shk_result_add_finding(&run->result, finding);
  shk_text_free(&retest);
}

static bool pin_on_a_node(inquest_t *inquest, const shk_trouble_t *trouble, shk_fault_t fault) {
  uint32_t found[3];
  inquest->trouble = trouble;
  list_suspects(inquest);
  if (!shk_bisect(inquest->hosts, inquest->host_count, retry_on, inquest, found)) {
    return false;
  }
  add_finding(
      inquest,
      &(shk_finding_t){.kind = SHK_KIND_NODE, .fault = fault, .hosts = found, .host_count = 3},
      fault == SHK_FAULT_CORRUPT
          ? "makes collectives come out wrong; seen with 2 partners that are clean together"
          : "makes collectives hang; seen with 2 partners that finish together");
  return true;
}

static void judge_wrong_data(inquest_t *inquest) {
  const shk_trouble_t *wrong = &inquest->session->wrong;
  if (has_found(inquest, SHK_FAULT_CORRUPT)) {
    shk_result_note(&inquest->session->run->result, "%s", wrong->what);
  } else if (!pin_on_a_node(inquest, wrong, SHK_FAULT_CORRUPT)) {
    const bool alone =
        inquest->host_count == 1 && !has_findings(inquest) && !lost_a_rank(inquest->session);
    add_finding(inquest,
                &(shk_finding_t){.kind = alone ? SHK_KIND_NODE : SHK_KIND_CLUSTER,
                                 .fault = SHK_FAULT_CORRUPT,
                                 .hosts = inquest->hosts,
                                 .host_count = inquest->host_count},
                alone ? "gives wrong data all by itself"
                      : "gives wrong data, which neither pairs nor halves pin on a node");
  }
}

static void judge_stall(inquest_t *inquest) {
  shk_session_t *session = inquest->session;
  if (lost_a_rank(session) || has_findings(inquest)) {
    shk_result_note(&session->run->result, "%s", session->stall.what);
  } else if (!pin_on_a_node(inquest, &session->stall, SHK_FAULT_UNREACHABLE)) {
    shk_check_give_up(session->check, "%s; neither pairs nor halves show a culprit",
                      session->stall.what);
  }
}

static void judge_shortfall(inquest_t *inquest) {
  shk_shortfall_t *shortfall = &inquest->session->shortfall;
  shk_finding_t finding = shortfall->finding;
  shk_result_t *result = &inquest->session->run->result;
  if (has_findings(inquest) || !shortfall->is_fault) {
    shk_result_note(result, "%s%s", finding.message,
                    has_findings(inquest) ? "" : "; a retest by pairs did not confirm it");
    return;
  }
  list_suspects(inquest);
  const bool of_all = finding.kind == SHK_KIND_CLUSTER;
  finding.hosts = of_all ? inquest->hosts : shortfall->hosts;
  finding.host_count = of_all ? inquest->host_count : finding.host_count;
  shk_format(finding.rail, sizeof finding.rail, "%s", shk_session_rail(inquest->session));
  shk_result_add_finding(result, &finding);
}

static void follow_up(inquest_t *inquest) {
  shk_session_t *session = inquest->session;
  list_suspects(inquest);
  const bool is_puzzle = session->wrong.seen || session->shortfall.seen ||
                         (session->stall.seen && !lost_a_rank(session));
  /* A very slow node can stall a collective; in `check`, pingpong has looked for one already. */
  const bool judges_speed =
      session->shortfall.seen ||
      (session->stall.seen && session->run->settings->command == SHK_COMMAND_COLL);
  if (is_puzzle && inquest->host_count >= 2) {
    shk_pingpong_follow_up(session->run, session->check, session->rail, inquest->involved,
                           judges_speed);
  }
  if (session->wrong.seen) {
    judge_wrong_data(inquest);
  }
  if (session->stall.seen) {
    judge_stall(inquest);
  }
  if (session->shortfall.seen) {
    judge_shortfall(inquest);
  }
}

static void hold_inquest(shk_session_t *session) {
  const shk_result_t *result = &session->run->result;
  inquest_t inquest = {.session = session,
                       .first_finding = result->finding_count,
                       .involved = calloc(result->host_count, sizeof(bool)),
                       .hosts = calloc(result->host_count, sizeof(uint32_t))};
  if (inquest.involved != NULL && inquest.hosts != NULL) {
    follow_up(&inquest);
  } else {
    shk_check_give_up(session->check, "out of memory");
  }
  free(inquest.involved);
  free(inquest.hosts);
}

static void miss_enlisted(const shk_session_t *session) {
  shk_run_t *run = session->run;
  for (uint32_t rank = 0; rank < run->crew.size; rank++) {
    if (session->enlisted[rank]) {
      run->result.hosts[run->roster.host_of_rank[rank]].missed = true;
    }
  }
}

void shk_work_and_follow_up(shk_run_t *run, shk_check_t *check, uint32_t rail, shk_work_fn *work,
                            void *context) {
  bool again = true;
  for (int attempt = 1; again; attempt++) {
    shk_session_t session;
    again = shk_session_open(&session, run, check, rail);
    if (again) {
      work(&session, context);
      hold_inquest(&session);
      again = session.stall.seen && check->status != SHK_CHECK_INCOMPLETE &&
              attempt < MOST_ATTEMPTS && shk_session_usable_hosts(&session) >= 2;
    }
    if (session.stall.seen && !again) {
      miss_enlisted(&session);
    }
    shk_session_close(&session);
  }
}
