/* Sorts tests into those that are alike, and grades each beside the others or against --expect. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/analysis/confirm.h"
#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"
#include "core/import/nccl_tests/test.h"
#include "core/import/nccl_tests/test_set.h"

/* One row of a test; or for --expect, a whole test. */
typedef struct {
  const char *kind; /* a pool's text, which is the same for like work on like hardware */
  uint64_t bytes;
  shk_outcome_t outcome;
} entry_t;

typedef SHK_LIST(entry_t) entries_t;

/* Tests of fewer nodes sort first, since what they find explains the slowness of larger ones. */
static const char *kind_of(shk_test_set_t *set, const shk_logged_test_t *test, const char *work) {
  const shk_nccl_test_row_t *row = test->row;
  return shk_pool_format(&set->pool, "%010" PRIu32 " %" PRId64 "\n%s\n%s\n%s", test->host_count,
                         row->ranks, row->name, row->gpu, work);
}

static int compare_entries(const void *left, const void *right) {
  const entry_t *a = left;
  const entry_t *b = right;
  if (a->kind != b->kind) {
    return strcmp(a->kind, b->kind);
  }
  if (a->bytes != b->bytes) {
    return a->bytes > b->bytes ? -1 : 1;
  }
  if (a->outcome.test != b->outcome.test) {
    return a->outcome.test < b->outcome.test ? -1 : 1;
  }
  return (a->outcome.measured > b->outcome.measured) - (a->outcome.measured < b->outcome.measured);
}

/* Returns room for the outcomes of any one kind; or NULL if there are none, or memory ran out. */
static shk_outcome_t *sort_entries(shk_test_set_t *set, const entries_t *entries) {
  if (entries->count == 0 || set->pool.out_of_memory) {
    return NULL;
  }
  qsort(entries->items, entries->count, sizeof *entries->items, compare_entries);
  return shk_pool_alloc(&set->pool, set->tests.count, sizeof(shk_outcome_t));
}

/* Takes the entries of one kind and size, and returns the index of the next. A test that ran
 * several cycles gives its median one. */
static size_t take_like(const entries_t *entries, size_t next, shk_like_tests_t *like) {
  const entry_t *items = entries->items;
  const entry_t *lead = &items[next];
  const char *name = lead->outcome.test->row->name;
  like->count = 0;
  like->bytes = lead->bytes;
  like->collective = strcmp(name, SHK_NCCL_NO_NAME) == 0 ? "a collective" : name;
  for (size_t first = next;
       next < entries->count && items[next].kind == lead->kind && items[next].bytes == lead->bytes;
       next++) {
    if (like->count == 0 || items[next].outcome.test != items[first].outcome.test) {
      first = next;
      like->count++;
    }
    like->outcomes[like->count - 1] = items[(first + next + 1) / 2].outcome;
  }
  return next;
}

/* A test's figure is the better of its two halves, so that one hiccup does not make it slow. */
static void add_row(shk_test_set_t *set, shk_logged_test_t *test, const shk_collective_row_t *row,
                    entries_t *entries) {
  const double in_place = row->in_place == NULL ? NAN : row->in_place->busbw_GBps;
  const double best = fmax(row->busbw_GBps, in_place);
  if (test->row->finished && !test->row->hosts_in_doubt && test->host_count > 0 &&
      row->bytes >= SHK_LEAST_BYTES_FOR_A_BANDWIDTH && best >= 0 && best < SHK_NCCL_HIGHEST_RATE) {
    char work[SHK_ERROR_SIZE];
    shk_format(work, sizeof work, "%s %s %" PRId64, row->dtype, row->op, row->root);
    const entry_t entry = {kind_of(set, test, work),
                           (uint64_t)row->bytes,
                           {.test = test, .measured = best, .halves = {row->busbw_GBps, in_place}}};
    SHK_APPEND(&set->pool, entries, entry);
  }
}

/* Adds the rows of the saved result whose tests start there, and returns the index of the next. In
 * a merge, the rows of two tests with one source cannot be told apart. */
static size_t add_rows(shk_test_set_t *set, size_t first, entries_t *entries) {
  const shk_saved_result_t *saved = set->tests.items[first].saved;
  shk_map_t sources = {0};
  size_t next = first;
  for (; next < set->tests.count && set->tests.items[next].saved == saved; next++) {
    shk_map_entry_t *entry =
        shk_map_put(&sources, shk_hash_text(0, set->tests.items[next].row->source));
    if (shk_pool_check(&set->pool, entry != NULL) && entry != NULL) {
      entry->index = (uint32_t)next;
    }
  }
  SHK_EACH (row, saved->result.rows.collectives) {
    const shk_map_entry_t entry = shk_map_get(&sources, shk_hash_text(0, row->source));
    if (entry.count == 1) {
      add_row(set, &set->tests.items[entry.index], row, entries);
    }
  }
  shk_map_free(&sources);
  return next;
}

/* Each test is compared once, at the largest size that other nodes ran too. */
static bool is_worth_comparing(const shk_like_tests_t *like, const char *kind, const char **done,
                               const shk_logged_test_t *tests) {
  bool has_peers = false;
  bool has_new = false;
  for (size_t i = 0; i < like->count; i++) {
    has_peers = has_peers || like->outcomes[i].test->subject != like->outcomes[0].test->subject;
    has_new = has_new || done[like->outcomes[i].test - tests] != kind;
  }
  for (size_t i = 0; has_peers && i < like->count; i++) {
    done[like->outcomes[i].test - tests] = kind;
  }
  return has_peers && has_new;
}

static shk_limit_t find_limit(const shk_like_tests_t *like, float *scores) {
  shk_limit_t limit = {.rule = SHK_RULE_TWICE,
                       .tolerance = like->outcomes[0].test->host_count == 1
                                        ? SHK_TOLERANCE_GPU
                                        : SHK_TOLERANCE_LOGS_OVER_THE_FABRIC};
  for (size_t i = 0; i < like->count; i++) {
    scores[i] = (float)like->outcomes[i].measured;
  }
  limit.reference = shk_quantile(scores, like->count, SHK_QUANTILE_OF_BETTER_PEERS);
  size_t good = 0;
  for (size_t i = 0; i < like->count; i++) {
    if (scores[i] > 0 && shk_score_is_good(&limit, scores[i])) {
      scores[good++] = scores[i];
    }
  }
  limit.noise = fmin(shk_log_spread(scores, good), SHK_MOST_NOISE_OF_LOGS);
  return limit;
}

/* A log does not show every setting, nor in old versions the collective. Where most sets of nodes
 * were both fast and slow, it is the tests that differ. */
static bool tests_differ(shk_test_set_t *set, const shk_like_tests_t *like) {
  enum { GOOD = 1, BAD = 2 };
  shk_map_t subjects = {0};
  size_t both = 0;
  for (size_t i = 0; i < like->count; i++) {
    const shk_outcome_t *outcome = &like->outcomes[i];
    shk_map_entry_t *entry = shk_map_put(&subjects, outcome->test->subject);
    if (shk_pool_check(&set->pool, entry != NULL) && entry != NULL &&
        entry->index != (GOOD | BAD)) {
      entry->index |= outcome->is_good ? GOOD : BAD;
      both += entry->index == (GOOD | BAD) ? 1 : 0;
    }
  }
  const bool differ = 2 * both > subjects.used;
  shk_map_free(&subjects);
  return differ;
}

static shk_status_t compare(shk_test_set_t *set, shk_like_tests_t *like, float *scores,
                            shk_error_t *error) {
  const shk_limit_t limit = find_limit(like, scores);
  bool all_are_good = true;
  for (size_t i = 0; i < like->count; i++) {
    shk_outcome_t *outcome = &like->outcomes[i];
    outcome->is_good = shk_score_is_good(&limit, outcome->measured);
    outcome->is_bad = shk_score_is_slow(&limit, outcome->measured);
    all_are_good = all_are_good && outcome->is_good;
  }
  if (tests_differ(set, like)) {
    return SHK_OK;
  }
  for (size_t i = 0; i < like->count; i++) {
    like->outcomes[i].test->was_compared = true;
  }
  const bool are_pairs = like->outcomes[0].test->host_count == 2;
  like->target = shk_expect_target(&(shk_expect_t){.bytes_per_second = limit.reference * 1e9},
                                   SHK_TARGET_BANDWIDTH);
  like->may_name_nodes = !are_pairs;
  SHK_TRY(are_pairs && !all_are_good ? shk_like_tests_locate(set, like, error) : SHK_OK);
  shk_like_tests_explain(set, like);
  return SHK_OK;
}

shk_status_t shk_test_set_compare(shk_test_set_t *set, shk_error_t *error) {
  entries_t entries = {0};
  for (size_t next = 0; next < set->tests.count;) {
    next = add_rows(set, next, &entries);
  }
  shk_like_tests_t like = {.outcomes = sort_entries(set, &entries)};
  float *scores = shk_pool_alloc(&set->pool, set->tests.count, sizeof *scores);
  const char **done = (const char **)shk_pool_alloc(&set->pool, set->tests.count, sizeof *done);
  for (size_t next = 0;
       like.outcomes != NULL && scores != NULL && done != NULL && next < entries.count;) {
    const char *kind = entries.items[next].kind;
    next = take_like(&entries, next, &like);
    SHK_TRY(is_worth_comparing(&like, kind, done, set->tests.items)
                ? compare(set, &like, scores, error)
                : SHK_OK);
  }
  return SHK_OK;
}

/* A test that was cut off may not have reached its large sizes. */
static void hold_to_target(shk_test_set_t *set, shk_target_t target) {
  entries_t entries = {0};
  SHK_EACH (test, set->tests) {
    const double measured =
        target.is_rate ? test->row->best_busbw_GBps : test->row->shortest_time_us;
    const bool is_missed = shk_target_is_missed(&target, measured);
    if (test->row->finished && measured > 0) {
      const entry_t entry = {
          kind_of(set, test, ""),
          0,
          {.test = test, .measured = measured, .is_good = !is_missed, .is_bad = is_missed}};
      SHK_APPEND(&set->pool, &entries, entry);
    }
  }
  shk_like_tests_t like = {.outcomes = sort_entries(set, &entries), .target = target};
  for (size_t next = 0; like.outcomes != NULL && next < entries.count;) {
    next = take_like(&entries, next, &like);
    size_t good = 0;
    for (size_t i = 0; i < like.count; i++) {
      good += like.outcomes[i].is_good ? 1 : 0;
    }
    /* The user's floor counts against a node only while its better peers are above it. */
    like.may_name_nodes = (double)good >= (1 - SHK_QUANTILE_OF_BETTER_PEERS) * (double)like.count;
    shk_like_tests_explain(set, &like);
  }
}

void shk_test_set_expect(shk_test_set_t *set) {
  for (size_t i = 0; i < SHK_TARGET_COUNT; i++) {
    const shk_target_t target = shk_expect_target(&set->expectations->expect, i);
    if (target.expected > 0) {
      hold_to_target(set, target);
    }
  }
}
