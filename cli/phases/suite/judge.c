#include "cli/phases/suite/judge.h"

#include <stdlib.h>
#include <string.h>

#include "cli/phases/suite/cases.h"
#include "cli/phases/suite/peers.h"
#include "cli/run/retest.h"
#include "core/config/shell.h"

enum { MOST_NAMED = 5 };

/* What one node got wrong that others got right. One cause gives one finding. */
typedef struct {
  uint32_t failures;
  bool lacks_only; /* they all could not be started */
  char names[200];
  char first_reason[280];
  json_t *evidence;
} charge_t;

typedef struct {
  const shk_ledger_t *ledger;
  shk_result_t *result;
  shk_check_t *check;
  charge_t *charges;
  uint32_t totals[SHK_STANDING_COUNT];
} court_t;

static bool has_failed(shk_standing_t standing) {
  return standing == SHK_STANDING_FAIL || standing == SHK_STANDING_TIMEOUT;
}

static bool has_passed(shk_standing_t standing) {
  return standing == SHK_STANDING_PASS || standing == SHK_STANDING_FLAKY;
}

static void add_retest(const shk_settings_t *settings, const char *hosts, shk_text_t *out) {
  static const char *const carried[] = {"reruns", "devices", "timeout", "numa", "launcher", NULL};
  shk_text_add(out, "shakedown suite");
  shk_retest_add_option("hosts", hosts, out);
  shk_retest_carry(settings, carried, out);
  shk_retest_add_stage(settings, out);
  for (size_t i = 0; i < settings->operand_count; i++) {
    shk_text_add(out, "%s", i == settings->operand_count - settings->verbatim_count ? " -- " : " ");
    shk_shell_quote(settings->operands[i], out);
  }
}

static void add_finding(const court_t *court, shk_finding_t *finding) {
  shk_text_t retest = {0};
  add_retest(court->ledger->run->settings, court->ledger->nodes[finding->hosts[0]].name, &retest);
  finding->retest = retest.data;
  shk_result_add_finding(court->result, finding);
  finding->retest = NULL;
  shk_text_free(&retest);
}

static json_t *evidence_of(const shk_entry_t *entry) {
  const json_t *attempts = json_object_get(entry->row, "attempts");
  const json_t *last = json_array_get(attempts, json_array_size(attempts) - 1);
  return json_pack("{s:O, s:I, s:O*, s:O*, s:O*}", "test", json_object_get(entry->row, "name"),
                   "attempts", (json_int_t)json_array_size(attempts), "variable",
                   json_object_get(entry->row, "variable"), "devices",
                   json_object_get(entry->row, "devices"), "log", json_object_get(last, "log"));
}

static void charge(const court_t *court, uint32_t test, uint32_t node, const char *name,
                   const char *reason) {
  const shk_entry_t *entry = shk_ledger_entry(court->ledger, test, node);
  charge_t *record = &court->charges[node];
  const bool first = record->failures++ == 0;
  record->lacks_only = (first || record->lacks_only) && entry->standing == SHK_STANDING_UNABLE;
  if (first) {
    (void)shk_copy_text(record->first_reason, sizeof record->first_reason, reason);
    record->evidence = evidence_of(entry);
  }
  if (record->failures <= MOST_NAMED) {
    shk_format_append(record->names, sizeof record->names, "%s%s", first ? "" : ", ", name);
  }
}

static void accuse(const court_t *court, uint32_t node) {
  const charge_t *record = &court->charges[node];
  shk_finding_t finding = {.kind = SHK_KIND_NODE,
                           .fault = record->lacks_only ? SHK_FAULT_MISMATCH : SHK_FAULT_HARDWARE,
                           .hosts = &node,
                           .host_count = 1,
                           .evidence = record->evidence};
  char more[32] = "";
  if (record->failures > MOST_NAMED) {
    shk_format(more, sizeof more, " and %u more", record->failures - MOST_NAMED);
  }
  shk_format(finding.message, sizeof finding.message, "%s %s%s, unlike other nodes; %s%s",
             record->lacks_only ? "cannot run" : "fails", record->names, more,
             record->failures > 1 ? "the first: " : "", record->first_reason);
  add_finding(court, &finding);
}

static bool passes_on_most(const shk_ledger_t *ledger, uint32_t test, const char *key) {
  uint32_t others = 0;
  for (uint32_t node = 0; node < ledger->node_count && 2 * others <= ledger->node_count; node++) {
    const json_t *row = json_object_get(shk_ledger_entry(ledger, test, node)->cases, key);
    others += shk_cases_status(row) == SHK_CASE_PASS ? 0 : 1;
  }
  return 2 * others < ledger->node_count;
}

/* A case that fails everywhere must not hide one that fails on one node. */
static void compare_cases(const court_t *court, uint32_t test, uint32_t node, json_t *known) {
  json_t *cases = shk_ledger_entry(court->ledger, test, node)->cases;
  for (void *at = json_object_iter(cases); at != NULL; at = json_object_iter_next(cases, at)) {
    const char *key = json_object_iter_key(at);
    const json_t *row = json_object_iter_value(at);
    if (shk_cases_status(row) != SHK_CASE_FAIL) {
      continue;
    }
    if (json_object_get(known, key) == NULL) {
      (void)json_object_set_new_nocheck(known, key,
                                        json_boolean(passes_on_most(court->ledger, test, key)));
    }
    if (json_is_true(json_object_get(known, key))) {
      charge(court, test, node, json_string_value(json_object_get(row, "name")),
             json_string_value(json_object_get(row, "message")));
    }
  }
}

static bool is_accused(const shk_ledger_t *ledger, uint32_t test, uint32_t node, uint32_t passed) {
  const shk_standing_t standing = shk_ledger_entry(ledger, test, node)->standing;
  if (standing == SHK_STANDING_UNABLE) {
    return 2 * passed > ledger->node_count;
  }
  return has_failed(standing) && passed > 0 && shk_suite_peers_accuse(ledger, test, node);
}

/* Where no peer accuses a node, the test or what the nodes share may be at fault. */
static void blame_no_node(const court_t *court, uint32_t test, uint32_t passed) {
  const shk_ledger_t *ledger = court->ledger;
  uint32_t *hosts = calloc(ledger->node_count, sizeof *hosts);
  if (hosts == NULL) {
    court->result->out_of_memory = true;
    return;
  }
  shk_finding_t finding = {.kind = SHK_KIND_CLUSTER, .fault = SHK_FAULT_MISMATCH, .hosts = hosts};
  json_t *known = json_object();
  /* Nodes may have overwritten each other's XML at a path of the test's own. */
  const bool cases_are_sure = ledger->plan.tests[test].junit[0] == '\0';
  for (uint32_t node = 0; node < ledger->node_count; node++) {
    if (has_failed(shk_ledger_entry(ledger, test, node)->standing) &&
        !is_accused(ledger, test, node, passed)) {
      hosts[finding.host_count++] = node;
    }
  }
  for (uint32_t i = 0; i < finding.host_count && cases_are_sure && passed == 0; i++) {
    compare_cases(court, test, hosts[i], known);
  }
  json_decref(known);
  const shk_entry_t *entry = shk_ledger_entry(ledger, test, hosts[0]);
  if (ledger->node_count == 1) {
    (void)shk_copy_text(finding.name, sizeof finding.name, ledger->nodes[0].name);
  }
  const char *where = passed == 0 ? " on every node that ran it"
                                  : " on some nodes, and no node like them passes it steadily";
  shk_format(finding.message, sizeof finding.message, "test %s fails%s; %s",
             ledger->plan.tests[test].name, ledger->node_count == 1 ? "" : where,
             shk_entry_text(entry, "reason"));
  finding.evidence = evidence_of(entry);
  add_finding(court, &finding);
  free(hosts);
}

/* Returns whether it failed, and yet is not accused. */
static bool judge_entry(const court_t *court, uint32_t test, uint32_t node, uint32_t passed) {
  const shk_ledger_t *ledger = court->ledger;
  const shk_entry_t *entry = shk_ledger_entry(ledger, test, node);
  const char *name = ledger->plan.tests[test].name;
  const char *reason = shk_entry_text(entry, "reason");
  const bool accused = is_accused(ledger, test, node, passed);
  shk_host_t *host = &court->result->hosts[node];
  host->measured = host->measured || has_passed(entry->standing) || has_failed(entry->standing);
  host->missed = host->missed || entry->standing == SHK_STANDING_CUT_SHORT ||
                 entry->standing == SHK_STANDING_BUSY;
  if (accused) {
    charge(court, test, node, name, reason);
  } else if (entry->standing == SHK_STANDING_UNABLE) {
    shk_check_give_up(court->check, "%s, on %s: %s", name, host->label, reason);
  }
  shk_result_add_row(court->result, "tests", json_incref(entry->row));
  return has_failed(entry->standing) && !accused;
}

static void judge_test(court_t *court, uint32_t test) {
  uint32_t passed = 0;
  uint32_t busy = 0;
  for (uint32_t node = 0; node < court->ledger->node_count; node++) {
    const shk_standing_t standing = shk_ledger_entry(court->ledger, test, node)->standing;
    passed += has_passed(standing) ? 1 : 0;
    busy += standing == SHK_STANDING_BUSY ? 1 : 0;
    court->totals[standing]++;
  }
  /* Where only some are busy, those are untested and the others keep their verdict. */
  if (busy == court->ledger->node_count) {
    shk_check_give_up(court->check, "%s was skipped, %s", court->ledger->plan.tests[test].name,
                      shk_entry_text(shk_ledger_entry(court->ledger, test, 0), "reason"));
  }
  bool unexplained = false;
  for (uint32_t node = 0; node < court->ledger->node_count; node++) {
    unexplained = judge_entry(court, test, node, passed) || unexplained;
  }
  if (unexplained) {
    blame_no_node(court, test, passed);
  }
}

static void summarise(const court_t *court, uint32_t first, uint32_t tests) {
  static const char *const words[SHK_STANDING_COUNT] = {
      NULL,      "passed",          "flaky", "failed",    "timed out",
      "skipped", "could not start", "busy",  "unfinished"};
  shk_check_t *check = court->check;
  const uint32_t nodes = court->ledger->node_count;
  shk_format(check->summary, sizeof check->summary, "%u test%s", tests, shk_plural(tests));
  if (nodes > 1) {
    shk_format_append(check->summary, sizeof check->summary, " on %u nodes", nodes);
  }
  const char *gap = ":";
  for (size_t i = SHK_STANDING_PASS; i < SHK_STANDING_COUNT; i++) {
    if (court->totals[i] > 0) {
      shk_format_append(check->summary, sizeof check->summary, "%s %u %s", gap, court->totals[i],
                        words[i]);
      gap = ",";
    }
  }
  if (court->totals[SHK_STANDING_SKIPPED] == tests * nodes && check->status == SHK_CHECK_PASS) {
    shk_check_skip(check, "%s%s", tests * nodes > 1 ? "every test was skipped; the first: " : "",
                   shk_entry_text(shk_ledger_entry(court->ledger, first, 0), "reason"));
  }
}

void shk_suite_judge(const shk_ledger_t *ledger, uint32_t first, uint32_t end, shk_result_t *result,
                     shk_check_t *check) {
  court_t court = {.ledger = ledger, .result = result, .check = check};
  court.charges = calloc(ledger->node_count, sizeof *court.charges);
  if (court.charges == NULL) {
    shk_check_give_up(check, "out of memory");
    return;
  }
  for (uint32_t test = first; test < end; test++) {
    judge_test(&court, test);
  }
  for (uint32_t node = 0; node < ledger->node_count; node++) {
    if (court.charges[node].failures > 0) {
      accuse(&court, node);
    }
  }
  /* The further ranks of a lone node are what that node is. */
  for (uint32_t host = ledger->node_count; host < result->host_count; host++) {
    result->hosts[host].measured = result->hosts[0].measured;
    result->hosts[host].blame = SHK_MAX(result->hosts[host].blame, result->hosts[0].blame);
  }
  free(court.charges);
  summarise(&court, first, end - first);
}
