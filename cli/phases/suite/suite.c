#include "cli/phases/suite/suite.h"

#include "cli/console.h"
#include "cli/phases/suite/judge.h"
#include "cli/phases/suite/pages.h"
#include "cli/phases/suite/peers.h"
#include "cli/phases/suite/table.h"
#include "core/base/clock.h"

/* A rank that only waits for a test shows life. This is for reading a large report on a busy node.
 */
#define STALL_NS (120 * SHK_SECOND)

typedef struct {
  shk_ledger_t ledger;
  shk_check_t *check;
  uint32_t tests_closed;
} sitting_t;

static uint32_t node_of(const shk_run_t *run, uint32_t rank) {
  return run->roster.single_node ? 0 : run->roster.host_of_rank[rank];
}

static void save_if_closed(sitting_t *sitting, uint32_t test) {
  if (sitting->ledger.closed[test] == sitting->ledger.node_count) {
    shk_suite_save_pages(&sitting->ledger, test);
    sitting->tests_closed++;
  }
}

static void cut_short(sitting_t *sitting, uint32_t node, const char *why) {
  shk_ledger_t *ledger = &sitting->ledger;
  for (uint32_t test = 0; test < ledger->plan.count; test++) {
    if (shk_ledger_entry(ledger, test, node)->standing == SHK_STANDING_OPEN) {
      shk_ledger_cut_short(ledger, test, node, why);
      save_if_closed(sitting, test);
    }
  }
}

static void give_up_on(sitting_t *sitting, uint32_t rank, const char *why) {
  shk_run_t *run = sitting->ledger.run;
  const uint32_t node = node_of(run, rank);
  shk_check_give_up(sitting->check, "%s: %s", run->result.hosts[node].label, why);
  shk_crew_excuse(&run->crew, rank);
  cut_short(sitting, node, "the node was given up");
}

static void ask_for_news(shk_run_t *run, uint32_t rank) {
  if (shk_crew_stop_reason(&run->crew) == NULL) {
    shk_crew_order(&run->crew, rank, SHK_STEP_SUITE_EVENTS, NULL, NULL, STALL_NS);
  }
}

static void take_offer(sitting_t *sitting, uint32_t rank, const shk_body_t *body) {
  shk_run_t *run = sitting->ledger.run;
  shk_suite_node_info_t offer = {0};
  if (!shk_body_decode(body, shk_suite_node_info_codec, &offer)) {
    give_up_on(sitting, rank, "its reply was malformed");
    return;
  }
  /* Ranks of another's launch each read the suite for themselves. */
  if (offer.digest != sitting->ledger.digest) {
    give_up_on(sitting, rank, "it was started with other tests than rank 0");
    return;
  }
  shk_suite_node_t *node = &sitting->ledger.nodes[node_of(run, rank)];
  shk_text_t description = {0};
  shk_accelerators_describe(&offer.accelerators, &description);
  if (offer.busy_error.text[0] != '\0') {
    shk_text_add(&description, "; cannot tell whether they are busy: %s", offer.busy_error.text);
  }
  node->accelerators = description.data;
  node->offered = true;
  node->model = offer.accelerators.model;
  node->present = offer.accelerators.present;
  (void)shk_copy_text(node->variable, sizeof node->variable, offer.accelerators.variable);
  ask_for_news(run, rank);
}

static void show_progress(const sitting_t *sitting, uint32_t test, uint32_t node) {
  const shk_ledger_t *ledger = &sitting->ledger;
  const shk_entry_t *entry = shk_ledger_entry(ledger, test, node);
  if (ledger->node_count == 1) {
    shk_console_stage("test %u of %u, attempt %zu: %s", test + 1, ledger->plan.count,
                      json_array_size(json_object_get(entry->row, "attempts")) + 1,
                      ledger->plan.tests[test].name);
  } else {
    shk_console_progress("%u of %u tests have ended on every node", sitting->tests_closed,
                         ledger->plan.count);
  }
}

static void take_news(sitting_t *sitting, uint32_t rank, const shk_body_t *body) {
  shk_ledger_t *ledger = &sitting->ledger;
  const uint32_t node = node_of(ledger->run, rank);
  shk_wire_t wire = shk_wire_reader(body->bytes, body->size);
  shk_event_t event = {0};
  while (shk_event_read(&wire, &event)) {
    if (event.kind == SHK_EVENT_FINISHED) {
      cut_short(sitting, node, "the node stopped");
      return;
    }
    wire.failed = !shk_ledger_take(ledger, node, &event);
    if (!wire.failed && event.kind == SHK_EVENT_BEGAN) {
      show_progress(sitting, event.test, node);
    } else if (!wire.failed && event.kind == SHK_EVENT_ENDED) {
      save_if_closed(sitting, event.test);
    }
  }
  if (wire.failed) {
    give_up_on(sitting, rank, "its reply was malformed");
  } else {
    ask_for_news(ledger->run, rank);
  }
}

static const char *why_unheard(const shk_run_t *run) {
  const char *reason = shk_crew_stop_reason(&run->crew);
  return reason == NULL ? "the node was lost" : reason;
}

/* Each reply leads to that rank's next step, so that no node waits for another. */
static void on_reply(void *context, uint32_t rank, const shk_reply_t *reply) {
  sitting_t *sitting = context;
  shk_run_t *run = sitting->ledger.run;
  if (reply == NULL) {
    cut_short(sitting, node_of(run, rank), why_unheard(run));
  } else if (reply->status != SHK_OK) {
    give_up_on(sitting, rank, reply->error.text);
  } else if (run->crew.members[rank].step == SHK_STEP_SUITE_START) {
    take_offer(sitting, rank, &reply->body);
  } else {
    take_news(sitting, rank, &reply->body);
  }
}

static void run_tests(sitting_t *sitting) {
  const shk_ledger_t *ledger = &sitting->ledger;
  shk_run_t *run = ledger->run;
  shk_suite_start_t start = {.has_peers = ledger->node_count > 1};
  for (uint32_t node = 0; node < ledger->node_count; node++) {
    const uint32_t rank = run->roster.rank_of_host[node];
    if (shk_crew_has(&run->crew, rank)) {
      shk_crew_order(&run->crew, rank, SHK_STEP_SUITE_START, shk_suite_start_codec, &start,
                     STALL_NS);
    } else {
      cut_short(sitting, node, why_unheard(run));
    }
  }
  shk_crew_gather(&run->crew, on_reply, sitting);
  for (uint32_t node = 0; node < ledger->node_count; node++) {
    cut_short(sitting, node, why_unheard(run));
  }
}

static bool is_all_done(const shk_ledger_t *ledger) {
  for (size_t i = 0; i < (size_t)ledger->node_count * ledger->plan.count; i++) {
    if (ledger->entries[i].standing == SHK_STANDING_CUT_SHORT) {
      return false;
    }
  }
  return true;
}

static void run_suite(shk_run_t *run, shk_check_t *check) {
  sitting_t sitting = {.check = check};
  shk_ledger_t *ledger = &sitting.ledger;
  shk_error_t error;
  if (shk_ledger_open(ledger, run, &error) == SHK_OK) {
    run_tests(&sitting);
    if (shk_crew_stop_reason(&run->crew) != NULL && !is_all_done(ledger)) {
      shk_check_give_up(check, "%s during the tests", shk_crew_stop_reason(&run->crew));
    }
    shk_suite_judge_accelerators(ledger);
    shk_suite_judge(ledger, 0, ledger->plan.count, &run->result, check);
    shk_suite_tabulate(ledger);
  } else {
    shk_check_give_up(check, "%s", error.text);
  }
  shk_ledger_free(ledger);
}

const shk_phase_t shk_suite_phase = {.name = "suite", .run = run_suite};
