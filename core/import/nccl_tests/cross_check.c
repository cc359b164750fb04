#include "core/import/nccl_tests/cross_check.h"

#include <stdlib.h>
#include <string.h>

#include "core/import/nccl_tests/test.h"
#include "core/import/nccl_tests/test_set.h"

/* A node that is in this many groups with wrong values is the cause. Of pairs, two are enough. */
enum { GROUPS_TO_BLAME_A_NODE = 3 };

static int by_number(const void *left, const void *right) {
  const uint32_t a = *(const uint32_t *)left;
  const uint32_t b = *(const uint32_t *)right;
  return (a > b) - (a < b);
}

static void add_test(shk_test_set_t *set, shk_saved_result_t *saved,
                     const shk_nccl_test_row_t *row) {
  shk_logged_test_t test = {
      .row = row,
      .saved = saved,
      .is_whole_result = saved->result.rows.nccl_tests.count == 1 && saved->result.check_count == 1,
      .hosts = shk_pool_alloc(&set->pool, row->hosts.count, sizeof(uint32_t)),
      .subject = 1};
  if (test.hosts == NULL) {
    return;
  }
  SHK_EACH (name, row->hosts) {
    const uint32_t own = shk_result_find_host(&saved->result, *name);
    if (own != SHK_NO_HOST) {
      test.hosts[test.host_count++] = saved->hosts[own];
    }
  }
  qsort(test.hosts, test.host_count, sizeof *test.hosts, by_number);
  const uint32_t listed = test.host_count;
  test.host_count = 0;
  for (uint32_t i = 0; i < listed; i++) { /* "n1" and "n1.lab" are one host */
    if (i == 0 || test.hosts[i] != test.hosts[i - 1]) {
      test.subject = shk_hash_text(test.subject, set->result->hosts[test.hosts[i]].label);
      test.hosts[test.host_count++] = test.hosts[i];
    }
  }
  SHK_APPEND(&set->pool, &set->tests, test);
}

/* To fewer digits than a result.json keeps. */
static uint64_t identity_of(const shk_logged_test_t *test) {
  char figures[SHK_ERROR_SIZE];
  shk_format(figures, sizeof figures, "%s %.4g %.4g %.4g", test->row->name,
             test->row->best_busbw_GBps, test->row->mean_busbw_GBps, test->row->shortest_time_us);
  return shk_hash_text(test->subject, figures);
}

/* A test that is given both as a log and within a saved merge, or within two, would confirm itself.
 */
static void drop_saved_copies(shk_test_set_t *set) {
  shk_map_t known = {0};
  SHK_EACH (test, set->tests) {
    shk_pool_check(&set->pool,
                   !test->is_whole_result || shk_map_put(&known, identity_of(test)) != NULL);
  }
  size_t kept = 0;
  size_t entered = 0; /* those of the current merge are not, since it may hold like tests */
  SHK_EACH (test, set->tests) {
    for (; entered < kept && set->tests.items[entered].saved != test->saved; entered++) {
      shk_pool_check(&set->pool,
                     shk_map_put(&known, identity_of(&set->tests.items[entered])) != NULL);
    }
    if (test->is_whole_result || shk_map_get(&known, identity_of(test)).count == 0) {
      set->tests.items[kept++] = *test;
    }
  }
  set->tests.count = kept;
  shk_map_free(&known);
}

static uint64_t coverage_key(const shk_test_set_t *set, const shk_logged_test_t *test,
                             const char *collective, uint32_t host) {
  return shk_hash_text(shk_hash_text(test->host_count > 1, collective),
                       set->result->hosts[host].label);
}

/* A test that did not finish leaves a node untested only if no other has done its work: the same
 * collective, and over the fabric if it used that. So a node with which every test fails stands out
 * from its partners. */
static void count_other_tests(shk_test_set_t *set) {
  shk_map_t covered = {0};
  SHK_EACH (test, set->tests) {
    for (uint32_t i = 0; test->row->finished && i < test->host_count; i++) {
      shk_pool_check(
          &set->pool,
          shk_map_put(&covered, coverage_key(set, test, test->row->name, test->hosts[i])) != NULL &&
              shk_map_put(&covered, coverage_key(set, test, SHK_NCCL_NO_NAME, test->hosts[i])) !=
                  NULL);
    }
  }
  SHK_EACH (test, set->tests) {
    const shk_saved_result_t *saved = test->saved;
    for (uint32_t i = 0;
         test->is_whole_result && !test->row->finished && i < saved->result.host_count; i++) {
      if (shk_map_get(&covered, coverage_key(set, test, test->row->name, saved->hosts[i])).count >
          0) {
        saved->result.hosts[i].missed = false;
      }
    }
  }
  shk_map_free(&covered);
}

/* The finding of wrong values that a test of several nodes could not put down to one; or NULL. */
static shk_finding_t *find_corruption(const shk_logged_test_t *test) {
  const shk_result_t *own = &test->saved->result;
  for (size_t i = 0; test->is_whole_result && !test->row->hosts_in_doubt && i < own->finding_count;
       i++) {
    if (own->findings[i].fault == SHK_FAULT_CORRUPT && own->findings[i].kind == SHK_KIND_CLUSTER) {
      return &own->findings[i];
    }
  }
  return NULL;
}

/* `groups` has, for each host, the number of different groups with wrong values that it was in. */
static void blame_most_common_node(const shk_logged_test_t *test, shk_finding_t *finding,
                                   const uint32_t *groups) {
  uint32_t most = 0;
  uint32_t chosen = SHK_NO_HOST;
  for (uint32_t i = 0; i < finding->host_count; i++) {
    const uint32_t own = groups[test->saved->hosts[finding->hosts[i]]];
    if (own >= most) {
      chosen = own > most ? finding->hosts[i] : SHK_NO_HOST;
      most = own;
    }
  }
  if (chosen != SHK_NO_HOST && finding->host_count > 1 &&
      most >= SHK_MIN(finding->host_count, (uint32_t)GROUPS_TO_BLAME_A_NODE)) {
    finding->kind = SHK_KIND_NODE;
    finding->hosts[0] = chosen;
    finding->host_count = 1;
    finding->message[strcspn(finding->message, ";")] = '\0';
    shk_format_append(finding->message, sizeof finding->message,
                      "; seen in tests with %u different sets of partners", most);
  }
}

/* If no test of several nodes was right, the cause may as well be the software. */
static void blame_corrupting_nodes(shk_test_set_t *set) {
  uint32_t *groups = shk_pool_alloc(&set->pool, set->result->host_count, sizeof *groups);
  if (groups == NULL) {
    return;
  }
  shk_map_t subjects = {0};
  bool any_is_right = false;
  SHK_EACH (test, set->tests) {
    any_is_right = any_is_right || (test->row->finished && test->host_count > 1 &&
                                    test->saved->result.finding_count == 0);
    if (find_corruption(test) != NULL && shk_map_get(&subjects, test->subject).count == 0) {
      shk_pool_check(&set->pool, shk_map_put(&subjects, test->subject) != NULL);
      for (uint32_t i = 0; i < test->host_count; i++) {
        groups[test->hosts[i]]++;
      }
    }
  }
  shk_map_free(&subjects);
  SHK_EACH (test, set->tests) {
    shk_finding_t *finding = find_corruption(test);
    if (any_is_right && finding != NULL) {
      blame_most_common_node(test, finding, groups);
    }
  }
}

static void add_check(shk_test_set_t *set, bool failed) {
  size_t compared = 0;
  size_t alone = 0;
  const char *example = "";
  SHK_EACH (test, set->tests) {
    compared += test->was_compared ? 1 : 0;
    if (test->row->finished && !test->was_compared) {
      example = alone++ == 0 ? test->row->source : example;
    }
  }
  if (compared > 0) {
    shk_check_t check = {.name = "comparison", .status = failed ? SHK_CHECK_FAIL : SHK_CHECK_PASS};
    shk_format(check.summary, sizeof check.summary, "%zu tests beside their like", compared);
    shk_result_add_check(set->result, &check);
  }
  if (alone > 0 && compared + alone > 1 && set->expectations->expect.bytes_per_second <= 0) {
    shk_result_note(set->result,
                    "the speed of %zu test%s is not judged, for want of a like test on other "
                    "nodes, as with %s; give --expect bandwidth",
                    alone, shk_plural(alone), example);
  }
}

/* The verdict of a saved merge stands, unless there is a new log or an expectation to go by. */
static shk_status_t judge(shk_test_set_t *set, shk_error_t *error) {
  const shk_expect_t *expect = &set->expectations->expect;
  bool has_logs = false;
  SHK_EACH (test, set->tests) {
    has_logs = has_logs || test->is_whole_result;
  }
  if (set->hosts == NULL ||
      (!has_logs && expect->bytes_per_second <= 0 && expect->latency_ns <= 0)) {
    return SHK_OK;
  }
  count_other_tests(set);
  blame_corrupting_nodes(set);
  const size_t first = set->result->finding_count;
  SHK_TRY(shk_test_set_compare(set, error));
  if (has_logs) {
    add_check(set, set->result->finding_count > first);
  }
  shk_test_set_expect(set);
  return SHK_OK;
}

shk_status_t shk_nccl_cross_check(shk_saved_results_t *all, const shk_expectations_t *expectations,
                                  const shk_hostlist_t *nodes, bool names_files,
                                  shk_result_t *result, shk_error_t *error) {
  shk_test_set_t set = {
      .expectations = expectations, .nodes = nodes, .names_files = names_files, .result = result};
  set.hosts = shk_pool_alloc(&set.pool, result->host_count, sizeof *set.hosts);
  SHK_EACH (saved, *all) {
    SHK_EACH (row, saved->result.rows.nccl_tests) {
      add_test(&set, saved, row);
    }
  }
  drop_saved_copies(&set);
  const shk_status_t status = judge(&set, error);
  shk_pool_check(&result->pool, !set.pool.out_of_memory);
  shk_pool_free(&set.pool, NULL);
  return status;
}
