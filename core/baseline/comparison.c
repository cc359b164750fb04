#include "core/baseline/comparison.h"

#include <stdlib.h>
#include <string.h>

#include "core/baseline/family_comparison.h"
#include "core/baseline/repairs.h"
#include "core/baseline/saved_comparisons.h"

static const char *const family_names[] = {"network", "device", "collectives'"};

static void clear(shk_family_outcome_t *outcome) {
  json_decref(outcome->changes);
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

static bool compare_family(shk_family_comparison_t *state) {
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
    return true;
  }
  shk_matches_t *series_matches = calloc(count + 1, sizeof *series_matches);
  bool whole = series_matches != NULL;
  for (size_t i = 0; i < count && whole; i++) {
    whole = shk_matches_make(&state->before, &state->now, &state->now.series_set.items[i],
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
  for (size_t i = 0; i < count && series_matches != NULL; i++) {
    free(series_matches[i].items);
  }
  free(series_matches);
  return whole;
}

void shk_comparison_judge(shk_comparison_t *comparison, const shk_result_t *now,
                          shk_family_t family, const shk_remeasure_t *remeasure) {
  shk_family_outcome_t *outcome = &comparison->families[family];
  clear(outcome);
  outcome->judged = true;
  outcome->changes = json_array();
  for (uint32_t host = 0; host < now->host_count; host++) {
    shk_result_add_host(&outcome->pending, "", NULL);
  }
  shk_finding_index_t finding_index = {0};
  shk_family_comparison_t state = {.comparison = comparison,
                                   .remeasure = remeasure,
                                   .family = family,
                                   .outcome = outcome,
                                   .finding_index = &finding_index};
  if (outcome->pending.out_of_memory ||
      !shk_compared_run_open(&comparison->before, family, &state.before) ||
      !shk_compared_run_open(now, family, &state.now) || !compare_family(&state)) {
    outcome->pending.out_of_memory = true;
  }
  shk_compared_run_close(&state.before);
  shk_compared_run_close(&state.now);
  shk_finding_index_free(&finding_index);
}

/* In a single-node run the hosts are ranks, and a device's finding names all of them. */
static void add_finding(shk_result_t *now, const shk_finding_t *pending) {
  shk_finding_t finding = *pending;
  finding.evidence = json_incref(pending->evidence);
  finding.files = json_incref(pending->files);
  const shk_host_t *first =
      pending->kind == SHK_KIND_DEVICE ? &now->hosts[pending->hosts[0]] : NULL;
  uint32_t *ranks = first != NULL && first->node != NULL && strcmp(first->node, first->label) != 0
                        ? calloc(now->host_count, sizeof *ranks)
                        : NULL;
  if (ranks != NULL) {
    shk_format(finding.name, sizeof finding.name, "%s", first->node);
    finding.hosts = ranks;
    finding.host_count = 0;
    for (uint32_t host = 0; host < now->host_count; host++) {
      if (now->hosts[host].node != NULL && strcmp(now->hosts[host].node, first->node) == 0) {
        ranks[finding.host_count++] = host;
      }
    }
  }
  shk_result_add_finding(now, &finding);
  free(ranks);
}

/* Drops pending findings whose cause a later phase of the run has found. */
static void drop_explained(shk_result_t *pending, const shk_result_t *now, shk_family_t family) {
  uint32_t *blamed = shk_blamed_parts(now, family);
  pending->out_of_memory = pending->out_of_memory || blamed == NULL;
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
  free(blamed);
}

static void publish(const shk_family_outcome_t *outcome, shk_result_t *now, json_t *changes) {
  const shk_result_t *pending = &outcome->pending;
  for (size_t i = 0; i < pending->finding_count; i++) {
    add_finding(now, &pending->findings[i]);
  }
  for (size_t i = 0; i < json_array_size(pending->notes); i++) {
    shk_result_note(now, "%s", json_string_value(json_array_get(pending->notes, i)));
  }
  if (pending->out_of_memory || json_array_extend(changes, outcome->changes) != 0) {
    now->out_of_memory = true;
  }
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

/* The inventory counts as something compared only if the run measured no speeds. */
static bool has_speeds(const shk_result_t *result) {
  static const char *const sections[] = {"pingpong", "devices", "collectives"};
  for (size_t i = 0; i < SHK_COUNT_OF(sections); i++) {
    if (json_array_size(json_object_get(result->sections, sections[i])) > 0) {
      return true;
    }
  }
  return false;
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

/* The section lists its own notes, so that a later comparison can replace them. */
static json_t *notes_from(const shk_result_t *now, size_t first) {
  json_t *notes = json_array();
  for (size_t i = first; i < json_array_size(now->notes); i++) {
    (void)json_array_append(notes, json_array_get(now->notes, i));
  }
  return notes;
}

void shk_comparison_finish(shk_comparison_t *comparison, shk_result_t *now) {
  const shk_result_t *before = &comparison->before;
  const size_t first_finding = now->finding_count;
  const bool found_earlier = shk_saved_comparisons_drop(now);
  const size_t first_note = json_array_size(now->notes);
  json_t *changes = json_array();
  size_t figures = 0;
  note_baseline_faults(before, now);
  for (int family = 0; family < SHK_FAMILY_COUNT; family++) {
    if (!comparison->families[family].judged) {
      shk_comparison_judge(comparison, now, (shk_family_t)family, NULL);
    }
    drop_explained(&comparison->families[family].pending, now, (shk_family_t)family);
    publish(&comparison->families[family], now, changes);
    figures += comparison->families[family].compared;
  }
  const size_t inventoried = shk_inventories_compare(before, now);
  const size_t nodes = has_speeds(now) ? 0 : inventoried;
  const size_t compared = figures + nodes;
  json_t *section = json_pack(
      "{s:o, s:o, s:o, s:I, s:o}", "path", shk_json_text(comparison->path), "started",
      shk_json_text(shk_member_text(json_object_get(before->sections, "run"), "started")),
      "changes", changes, "compared", (json_int_t)compared, "notes", notes_from(now, first_note));
  shk_repairs_classify(before, now, section);
  shk_result_set_section(now, "baseline", section);
  add_check(now, figures, nodes, found_earlier || now->finding_count > first_finding);
}

void shk_comparison_free(shk_comparison_t *comparison) {
  shk_result_free(&comparison->before);
  for (int family = 0; family < SHK_FAMILY_COUNT; family++) {
    clear(&comparison->families[family]);
  }
}
