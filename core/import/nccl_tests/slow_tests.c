/* From tests that were slow to the fewest findings that explain them. A collective is as slow as
 * its slowest node, so a good test clears all of its nodes. */
#include <stdlib.h>

#include "core/analysis/thresholds.h"
#include "core/config/units.h"
#include "core/import/measurements.h"
#include "core/import/nccl_tests/test_set.h"
#include "core/report/conclusions.h"
#include "core/report/topology.h"

enum { FEW_TESTS = 3 };

/* The bad tests behind one finding. */
typedef struct {
  const shk_outcome_t *worst;
  size_t count;
  shk_texts_t files;
} evidence_t;

static bool has_blamed_host(const shk_test_set_t *set, const shk_logged_test_t *test,
                            shk_host_state_t least) {
  for (uint32_t i = 0; i < test->host_count; i++) {
    if (set->hosts[test->hosts[i]].blame >= least) {
      return true;
    }
  }
  return false;
}

static void blame_hosts(shk_test_set_t *set, const shk_finding_t *finding) {
  const shk_host_state_t blame = shk_finding_blame(set->result, finding);
  for (uint32_t i = 0; i < finding->host_count; i++) {
    shk_logged_host_t *host = &set->hosts[finding->hosts[i]];
    host->blame = SHK_MAX(host->blame, blame);
  }
}

static void add_evidence(shk_test_set_t *set, const shk_like_tests_t *like,
                         const shk_outcome_t *outcome, evidence_t *evidence) {
  const shk_logged_test_t *test = outcome->test;
  const char *file = test->row->record.file;
  if (evidence->worst == NULL ||
      (like->target.is_rate ? outcome->measured < evidence->worst->measured
                            : outcome->measured > evidence->worst->measured)) {
    evidence->worst = outcome;
  }
  evidence->count++;
  shk_texts_add_once(&set->result->pool, &evidence->files,
                     file[0] == '\0' && set->names_files ? test->saved->file : file);
}

static void describe(const shk_like_tests_t *like, const evidence_t *evidence, char *out,
                     size_t size) {
  char text[SHK_ERROR_SIZE];
  if (like->bytes == 0) {
    shk_target_describe_miss(&like->target, like->collective, evidence->worst->measured, text,
                             sizeof text);
  } else {
    shk_format(text, sizeof text, "%s's bus bandwidth at %s is %.4g GB/s, and %.4g in like tests",
               like->collective, shk_size_phrase(like->bytes).text, evidence->worst->measured,
               like->target.expected);
  }
  shk_format_append(text, sizeof text, "; in %s", evidence->worst->test->row->source);
  if (evidence->count > 1) {
    shk_format_append(text, sizeof text, ", the worst of %zu slow tests", evidence->count);
  }
  shk_copy_printable(out, size, text);
}

/* `finding` has its kind and its hosts. */
static void add_finding(shk_test_set_t *set, const shk_like_tests_t *like,
                        const evidence_t *evidence, shk_finding_t *finding) {
  if (evidence->worst == NULL) {
    return;
  }
  finding->fault = SHK_FAULT_SLOW;
  finding->measured = evidence->worst->measured;
  finding->expected = like->target.expected;
  finding->files = evidence->files;
  shk_format(finding->metric, sizeof finding->metric, "%s",
             like->target.is_rate ? SHK_OF_BUS_BANDWIDTH : SHK_OF_TIME);
  shk_format(finding->metric, sizeof finding->metric, "%s",
             like->target.is_rate ? SHK_OF_BUS_BANDWIDTH : SHK_OF_TIME);
  shk_format(finding->unit, sizeof finding->unit, "%s", like->target.unit);
  describe(like, evidence, finding->message, sizeof finding->message);
  /* Missing one expectation does not explain missing another. */
  if (like->bytes > 0 || finding->kind == SHK_KIND_NODE) {
    blame_hosts(set, finding);
  }
  shk_result_add_finding(set->result, finding);
}

/* Returns how many of the test's nodes no good test has cleared, and sets *last to one of them. */
static uint32_t count_suspects(const shk_test_set_t *set, const shk_logged_test_t *test,
                               uint32_t *last) {
  uint32_t count = 0;
  for (uint32_t i = 0; i < test->host_count; i++) {
    if (!set->hosts[test->hosts[i]].is_cleared) {
      *last = test->hosts[i];
      count++;
    }
  }
  return count;
}

/* One slow test of several nodes may as well be down to the path between them. */
static void accuse_nodes(shk_test_set_t *set, const shk_like_tests_t *like) {
  for (size_t i = 0; i < like->count; i++) {
    shk_outcome_t *outcome = &like->outcomes[i];
    const shk_logged_test_t *test = outcome->test;
    if (!outcome->is_bad || test->row->hosts_in_doubt ||
        has_blamed_host(set, test, SHK_HOST_FAULTY) ||
        count_suspects(set, test, &outcome->only_suspect) != 1) {
      outcome->only_suspect = SHK_NO_HOST;
      continue;
    }
    shk_logged_host_t *host = &set->hosts[outcome->only_suspect];
    host->first_subject = host->first_subject == 0 ? test->subject : host->first_subject;
    host->is_accused =
        host->is_accused || test->host_count == 1 || host->first_subject != test->subject;
  }
}

static void name_nodes(shk_test_set_t *set, const shk_like_tests_t *like) {
  accuse_nodes(set, like);
  for (size_t i = 0; i < like->count; i++) {
    uint32_t host = like->outcomes[i].only_suspect;
    if (host == SHK_NO_HOST || !set->hosts[host].is_accused ||
        set->hosts[host].blame == SHK_HOST_FAULTY) {
      continue;
    }
    evidence_t evidence = {0};
    for (size_t k = i; k < like->count; k++) {
      if (like->outcomes[k].only_suspect == host) {
        add_evidence(set, like, &like->outcomes[k], &evidence);
      }
    }
    add_finding(set, like, &evidence,
                &(shk_finding_t){.kind = SHK_KIND_NODE, .hosts = &host, .host_count = 1});
  }
}

/* A healthy group is slower where its flows happen to share a path. That is no excuse for a node
 * that is slow again and again, and less of one for nodes that were never fast. */
static bool may_be_chance(const shk_test_set_t *set, const shk_like_tests_t *like,
                          const shk_outcome_t *outcome) {
  const shk_logged_test_t *test = outcome->test;
  uint32_t most = 0;
  for (uint32_t i = 0; i < test->host_count; i++) {
    const shk_logged_host_t *host = &set->hosts[test->hosts[i]];
    most = host->is_cleared ? most : SHK_MAX(most, host->bad_tests);
  }
  const double share = most == 0 ? SHK_TOLERANCE_LOGS_OF_ONE_PATH : SHK_TOLERANCE_LOGS_OF_ONE_TEST;
  return like->bytes > 0 && test->host_count > 1 && most <= 1 &&
         outcome->measured >= like->target.expected * share;
}

static void report_the_rest(shk_test_set_t *set, const shk_like_tests_t *like, bool *is_named,
                            uint32_t *hosts) {
  evidence_t unexplained = {0};
  evidence_t by_chance = {0};
  for (size_t i = 0; i < like->count; i++) {
    const shk_outcome_t *outcome = &like->outcomes[i];
    const shk_logged_test_t *test = outcome->test;
    if (!outcome->is_bad || has_blamed_host(set, test, SHK_HOST_AFFECTED)) {
      continue;
    }
    uint32_t last = 0;
    const uint32_t suspects = count_suspects(set, test, &last);
    const bool is_chance = may_be_chance(set, like, outcome);
    add_evidence(set, like, outcome, is_chance ? &by_chance : &unexplained);
    for (uint32_t k = 0; k < test->host_count && !is_chance; k++) {
      is_named[test->hosts[k]] |= suspects == 0 || !set->hosts[test->hosts[k]].is_cleared;
    }
  }
  shk_finding_t finding = {.kind = SHK_KIND_CLUSTER, .hosts = hosts};
  for (uint32_t host = 0; host < set->result->host_count; host++) {
    hosts[finding.host_count] = host;
    finding.host_count += is_named[host] ? 1 : 0;
  }
  add_finding(set, like, &unexplained, &finding);
  if (by_chance.worst != NULL) {
    char text[SHK_ERROR_SIZE];
    describe(like, &by_chance, text, sizeof text);
    shk_result_note(set->result, "%s; healthy nodes can be that slow once, so run it again", text);
  }
}

void shk_like_tests_explain(shk_test_set_t *set, const shk_like_tests_t *like) {
  for (size_t i = 0; i < like->count; i++) {
    const shk_logged_test_t *test = like->outcomes[i].test;
    for (uint32_t k = 0; k < test->host_count; k++) {
      set->hosts[test->hosts[k]].is_cleared |= like->outcomes[i].is_good;
      set->hosts[test->hosts[k]].bad_tests += like->outcomes[i].is_bad ? 1 : 0;
    }
  }
  if (like->may_name_nodes) {
    name_nodes(set, like);
  }
  bool *is_named = calloc((size_t)set->result->host_count + 1, sizeof *is_named);
  uint32_t *hosts = calloc((size_t)set->result->host_count + 1, sizeof *hosts);
  shk_pool_check(&set->pool, is_named != NULL && hosts != NULL);
  if (is_named != NULL && hosts != NULL) {
    report_the_rest(set, like, is_named, hosts);
  }
  free(is_named);
  free(hosts);
  for (uint32_t host = 0; host < set->result->host_count; host++) {
    set->hosts[host] = (shk_logged_host_t){.blame = set->hosts[host].blame};
  }
}

/* Each half of a test sends both ways, and is as slow as the slower. One stands for each direction,
 * so that no reading counts twice. */
static shk_status_t add_samples(const shk_test_set_t *set, const shk_like_tests_t *like,
                                shk_measurements_t *samples, shk_error_t *error) {
  for (size_t i = 0; i < 2 * like->count; i++) {
    const shk_outcome_t *outcome = &like->outcomes[i / 2];
    const uint32_t *hosts = outcome->test->hosts;
    const shk_pair_row_t row = {
        .rail = "", .bytes_per_second = outcome->halves[i % 2] * 1e9, .status = "ok"};
    if (row.bytes_per_second >= 1 && !has_blamed_host(set, outcome->test, SHK_HOST_FAULTY)) {
      SHK_TRY(shk_measurements_add(samples, hosts[i % 2], hosts[1 - (i % 2)], &row, false, error));
    }
  }
  return SHK_OK;
}

/* How many of the two nodes of a test are among the hosts. */
static int count_ends(const shk_outcome_t *outcome, const uint32_t *hosts, uint32_t count) {
  int ends = 0;
  for (uint32_t i = 0; i < count; i++) {
    ends += hosts[i] == outcome->test->hosts[0] || hosts[i] == outcome->test->hosts[1] ? 1 : 0;
  }
  return ends;
}

/* The two halves of one test share their connections, so they do not confirm a link. And a slow
 * node slows every test that it is in: one that is fast in many has partners that are far away. So
 * may one with only two or three, as in a ring, unless it is well below what distance costs. */
static bool is_borne_out(const shk_like_tests_t *like, const shk_conclusion_t *conclusion) {
  const bool is_link = conclusion->scope == SHK_BLAME_LINK;
  size_t tests = 0;
  size_t good = 0;
  double best = 0;
  for (size_t i = 0; i < like->count; i++) {
    if (count_ends(&like->outcomes[i], conclusion->nodes, conclusion->node_count) >
        (is_link ? 1 : 0)) {
      tests++;
      best = SHK_MAX(best, like->outcomes[i].measured);
      good += like->outcomes[i].is_good ? 1 : 0;
    }
  }
  if (is_link) {
    return tests - good > 1;
  }
  if (conclusion->scope != SHK_BLAME_NODE) {
    return true;
  }
  return tests <= FEW_TESTS ? best < like->target.expected * SHK_TOLERANCE_LOGS_OF_ONE_TEST
                            : (double)good < (1 - SHK_QUANTILE_OF_BETTER_PEERS) * (double)tests;
}

static void add_conclusion(shk_test_set_t *set, const shk_like_tests_t *like,
                           const shk_switches_t *switches, shk_conclusion_t conclusion) {
  shk_result_t *result = set->result;
  const size_t index = result->finding_count;
  conclusion.sending = conclusion.receiving = true; /* a collective does not tell which */
  shk_result_add_diagnosis(result, &(shk_diagnosis_t){.conclusions = &conclusion, .count = 1},
                           &(shk_check_details_t){.rail = "", .switches = switches});
  if (result->finding_count == index) {
    return;
  }
  shk_finding_t *finding = &result->findings[index];
  evidence_t evidence = {0};
  for (size_t i = 0; i < like->count; i++) {
    if (!like->outcomes[i].is_good &&
        count_ends(&like->outcomes[i], finding->hosts, finding->host_count) > 0) {
      add_evidence(set, like, &like->outcomes[i], &evidence);
    }
  }
  char text[SHK_ERROR_SIZE];
  shk_format(text, sizeof text, "%s; by %s's bus bandwidth at %s", finding->message,
             like->collective, shk_size_phrase(like->bytes).text);
  shk_copy_printable(finding->message, sizeof finding->message, text);
  shk_format(finding->metric, sizeof finding->metric, SHK_OF_BUS_BANDWIDTH);
  finding->files = evidence.files;
  blame_hosts(set, finding);
  for (size_t i = 0; i < index; i++) {
    if (shk_finding_merge_duplicate(&result->findings[i], finding)) {
      shk_result_drop_finding(result, index);
      return;
    }
  }
}

static shk_status_t diagnose(shk_test_set_t *set, const shk_like_tests_t *like,
                             const shk_sample_set_t *samples, shk_error_t *error) {
  shk_switches_t switches;
  SHK_TRY(shk_result_place_nodes(set->result, set->expectations->topology, set->nodes, "",
                                 &switches, error));
  const shk_expect_t expect = {.oversubscription = set->expectations->expect.oversubscription};
  shk_criteria_t criteria = shk_criteria_make(&expect, false, false, &switches);
  criteria.bandwidth_tolerance = SHK_TOLERANCE_LOGS_OVER_THE_FABRIC;
  const shk_sample_series_t series = {
      .symptom = SHK_SYMPTOM_BANDWIDTH, .samples = samples->samples, .count = samples->count};
  const shk_saved_rail_t rail = {
      .node_count = set->result->host_count, .series = &series, .series_count = 1};
  shk_diagnosis_t diagnosis;
  const shk_status_t status = shk_diagnose_saved(&rail, &criteria, &diagnosis);
  for (size_t i = 0; status == SHK_OK && i < diagnosis.count; i++) {
    const shk_conclusion_t *conclusion = &diagnosis.conclusions[i];
    if (is_borne_out(like, conclusion)) {
      add_conclusion(set, like, &switches, *conclusion);
    }
  }
  shk_diagnosis_free(&diagnosis);
  shk_switches_free(&switches);
  return status == SHK_OK ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
}

/* A finding that cannot tell two groups apart names all the hosts that were measured. The logs are
 * not merged yet, so those of these tests are marked for the time being. */
static void swap_measured(shk_result_t *result, bool *flags) {
  for (uint32_t host = 0; host < result->host_count; host++) {
    const bool own = result->hosts[host].measured;
    result->hosts[host].measured = flags[host];
    flags[host] = own;
  }
}

shk_status_t shk_like_tests_locate(shk_test_set_t *set, const shk_like_tests_t *like,
                                   shk_error_t *error) {
  bool *measured = calloc((size_t)set->result->host_count + 1, sizeof *measured);
  if (measured == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  for (size_t i = 0; i < like->count; i++) {
    const uint32_t *hosts = like->outcomes[i].test->hosts;
    measured[hosts[0]] = measured[hosts[1]] = true;
  }
  shk_measurements_t samples = {0};
  shk_status_t status = add_samples(set, like, &samples, error);
  if (status == SHK_OK && samples.sample_set_count > 0) {
    swap_measured(set->result, measured);
    status = diagnose(set, like, samples.sample_sets, error);
    swap_measured(set->result, measured);
  }
  shk_measurements_free(&samples);
  free(measured);
  return status;
}
