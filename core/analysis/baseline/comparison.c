#include "core/analysis/baseline/comparison.h"

#include <string.h>

#include "core/analysis/baseline/family_comparison.h"
#include "core/analysis/baseline/repairs.h"
#include "core/analysis/baseline/saved_comparisons.h"

static const char *const family_names[] = {"network", "device", "collectives'"};

static void clear(shk_family_outcome_t *outcome) {
  shk_result_free(&outcome->pending);
  *outcome = (shk_family_outcome_t){0};
}

static void note_unmatched(const shk_family_comparison_t *state) {
  const shk_figure_series_t *first = NULL;
  size_t figures = 0;
  for (size_t i = 0; i < state->now.series_set.count; i++) {
    const shk_matches_t *matches = &state->series_matches[i];
    figures += matches->series->count - matches->count;
    first = first == NULL && figures > 0 ? matches->series : first;
  }
  if (first != NULL) {
    char what[256];
    shk_series_name(first, NULL, what, sizeof what);
    shk_result_note(&state->outcome->pending,
                    "not compared: %zu %s figure%s, such as %s; the baseline has none of the same "
                    "kind, size and hardware",
                    figures, family_names[state->family], shk_plural(figures), what);
  }
}

static void compare_family(shk_family_comparison_t *state) {
  const size_t count = state->now.series_set.count;
  const size_t contended = state->now.series_set.contended;
  char why[SHK_ERROR_SIZE];
  if (contended > 0) {
    shk_result_note(&state->outcome->pending,
                    "not compared: %zu CPU figure%s, taken while other work had the CPUs",
                    contended, shk_plural(contended));
  }
  const size_t unordered = state->now.series_set.unordered;
  if (unordered > 0) {
    shk_result_note(&state->outcome->pending,
                    "the merged files disagree on %zu %s figure%s, and do not say which is the "
                    "later; the better one was compared",
                    unordered, family_names[state->family], shk_plural(unordered));
  }
  if (count > 0 && state->before.series_set.count > 0 &&
      shk_runs_differ(state->before.result, state->now.result, state->family, why, sizeof why)) {
    shk_result_note(&state->outcome->pending, "not compared: the %s figures, since %s",
                    family_names[state->family], why);
    return;
  }
  shk_pool_t *pool = &state->now.series_set.pool;
  shk_matches_t *series_matches = shk_pool_alloc(pool, count, sizeof *series_matches);
  bool whole = series_matches != NULL;
  for (size_t i = 0; i < count && whole; i++) {
    whole = shk_matches_make(pool, &state->before, &state->now, &state->now.series_set.items[i],
                             &series_matches[i]);
    state->outcome->compared += series_matches[i].count;
  }
  if (whole) {
    state->series_matches = series_matches;
    shk_baseline_make_findings(state);
    for (size_t i = 0; i < count; i++) {
      shk_baseline_list_changes(state, &series_matches[i]);
    }
    note_unmatched(state);
  }
  shk_pool_check(&state->outcome->pending.pool, whole);
}

void shk_comparison_judge(shk_comparison_t *comparison, const shk_result_t *now,
                          shk_family_t family, const shk_remeasure_t *remeasure) {
  shk_family_outcome_t *outcome = &comparison->families[family];
  clear(outcome);
  outcome->judged = true;
  for (uint32_t host = 0; host < now->host_count; host++) {
    shk_result_add_host(&outcome->pending, "", NULL);
  }
  shk_finding_index_t finding_index = {0};
  shk_family_comparison_t state = {.comparison = comparison,
                                   .remeasure = remeasure,
                                   .family = family,
                                   .outcome = outcome,
                                   .finding_index = &finding_index};
  if (shk_pool_check(&outcome->pending.pool,
                     !outcome->pending.pool.out_of_memory &&
                         shk_compared_run_open(&comparison->before, family, &state.before) &&
                         shk_compared_run_open(now, family, &state.now))) {
    compare_family(&state);
  }
  shk_compared_run_close(&state.before);
  shk_compared_run_close(&state.now);
}

/* In a single-node run the hosts are ranks, and a device's finding names all of them. */
static void add_finding(shk_result_t *now, shk_finding_t finding) {
  const shk_host_t *first = finding.kind == SHK_KIND_DEVICE ? &now->hosts[finding.hosts[0]] : NULL;
  if (first != NULL && first->node_index != SHK_NO_NODE && strcmp(first->node, first->label) != 0) {
    SHK_LIST(uint32_t) ranks = {0};
    for (uint32_t host = now->nodes.items[first->node_index].first_host; host != SHK_NO_HOST;
         host = now->hosts[host].next_on_node) {
      SHK_APPEND(&now->pool, &ranks, host);
    }
    shk_format(finding.name, sizeof finding.name, "%s", first->node);
    finding.hosts = ranks.items;
    finding.host_count = (uint32_t)ranks.count;
  }
  shk_result_add_finding(now, &finding);
}

/* Drops pending findings whose cause a later phase of the run has found. */
static void drop_explained(shk_result_t *pending, const shk_result_t *now, shk_family_t family) {
  const uint32_t *blamed = shk_blamed_parts(&pending->pool, now, family);
  for (size_t i = pending->finding_count; blamed != NULL && i > 0; i--) {
    const shk_finding_t *finding = &pending->findings[i - 1];
    const uint32_t parts = finding->has_device ? 1U << (finding->device % SHK_PARTS) : UINT32_MAX;
    bool explained = finding->host_count > 0;
    for (uint32_t k = 0; k < finding->host_count; k++) {
      explained = explained && (blamed[family == SHK_FAMILY_COLLECTIVES ? 0 : finding->hosts[k]] &
                                parts) == parts;
    }
    if (explained) {
      shk_result_drop_finding(pending, i - 1);
    }
  }
}

static void publish(const shk_family_outcome_t *outcome, shk_result_t *now,
                    shk_baseline_row_t *row) {
  const shk_result_t *pending = &outcome->pending;
  for (size_t i = 0; i < pending->finding_count; i++) {
    add_finding(now, pending->findings[i]);
  }
  SHK_EACH (note, pending->notes) {
    shk_result_note(now, "%s", *note);
  }
  SHK_EACH (change, outcome->changes) {
    SHK_APPEND(&now->pool, &row->changes, *change);
  }
  shk_pool_check(&now->pool, !pending->pool.out_of_memory);
}

static void note_baseline_faults(const shk_result_t *before, shk_result_t *now) {
  if (before->drill[0] != '\0') {
    shk_result_note(now, "the baseline was a drill, so what it blamed is judged by its class");
  } else if (before->finding_count > 0) {
    shk_result_note(now,
                    "the baseline had %zu fault%s itself; what was slow there is judged by the "
                    "sound members of its class, if it had any",
                    before->finding_count, shk_plural(before->finding_count));
  }
}

static void add_check(shk_result_t *now, size_t figures, size_t nodes, bool found) {
  shk_check_t check = {.name = "baseline", .status = found ? SHK_CHECK_FAIL : SHK_CHECK_PASS};
  const size_t count = figures + nodes;
  shk_format(check.summary, sizeof check.summary, "%zu %s%s compared", count,
             nodes > 0 ? "node" : "figure", shk_plural(count));
  if (count == 0) {
    check.status = SHK_CHECK_INCOMPLETE;
    shk_format(check.reason, sizeof check.reason,
               "the baseline has nothing that this run can be compared with");
  }
  shk_result_add_check(now, &check);
}

void shk_comparison_finish(shk_comparison_t *comparison, shk_result_t *now) {
  const shk_result_t *before = &comparison->before;
  const size_t first_finding = now->finding_count;
  const bool found_earlier = shk_saved_comparisons_drop(now);
  const size_t first_note = now->notes.count;
  shk_baseline_row_t row = {.path = comparison->path,
                            .started = shk_run_started(before->metadata.run)};
  size_t figures = 0;
  note_baseline_faults(before, now);
  for (int family = 0; family < SHK_FAMILY_COUNT; family++) {
    if (!comparison->families[family].judged) {
      shk_comparison_judge(comparison, now, (shk_family_t)family, NULL);
    }
    drop_explained(&comparison->families[family].pending, now, (shk_family_t)family);
    publish(&comparison->families[family], now, &row);
    figures += comparison->families[family].compared;
  }
  const size_t inventoried = shk_inventories_compare(before, now);
  /* The inventory counts as something compared only if the run measured no speeds. */
  const size_t speeds =
      now->rows.pingpong.count + now->rows.devices.count + now->rows.collectives.count;
  const size_t nodes = speeds > 0 ? 0 : inventoried;
  row.compared = (int64_t)(figures + nodes);
  /* The row lists its own notes, so that a later comparison can replace them. */
  for (size_t i = first_note; i < now->notes.count; i++) {
    SHK_APPEND(&now->pool, &row.notes, now->notes.items[i]);
  }
  shk_repairs_classify(before, now, &row);
  shk_result_set_metadata(now, (shk_metadata_t){.baseline = &row});
  add_check(now, figures, nodes, found_earlier || now->finding_count > first_finding);
}

void shk_comparison_free(shk_comparison_t *comparison) {
  shk_result_free(&comparison->before);
  for (int family = 0; family < SHK_FAMILY_COUNT; family++) {
    clear(&comparison->families[family]);
  }
}
