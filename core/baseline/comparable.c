#include "core/baseline/comparable.h"

#include <string.h>

#include "core/analysis/thresholds.h"
#include "core/baseline/saved_comparisons.h"
#include "core/config/units.h"
#include "core/report/nodes.h"

#define NETWORK (1U << (unsigned)SHK_FAMILY_NETWORK)
#define DEVICES (1U << (unsigned)SHK_FAMILY_DEVICES)
#define COLLECTIVES (1U << (unsigned)SHK_FAMILY_COLLECTIVES)

static const struct {
  const char *name;
  const char *key;
  const char *unset; /* the value of an option that was not given; NULL for "transport" members */
  unsigned families;
} conditions[] = {
    {"transport", "backend", NULL, NETWORK | COLLECTIVES},
    {"provider", "provider", NULL, NETWORK | COLLECTIVES},
    {"memory", "memory", NULL, NETWORK | COLLECTIVES},
    {"--serial", "serial", "false", NETWORK},
    {"--numa", "numa", "not given", NETWORK | DEVICES | COLLECTIVES},
};

/* Of a result's sections, or of one of its "merged" rows; "" if they do not say. */
static const char *condition_in(const json_t *sections, size_t index) {
  const char *key = conditions[index].key;
  if (conditions[index].unset == NULL) {
    return shk_member_text(json_object_get(sections, "transport"), key);
  }
  const json_t *settings = json_object_get(json_object_get(sections, "run"), "settings");
  const char *text = shk_member_text(settings, key);
  if (strcmp(key, "serial") == 0 && text[0] != '\0') {
    bool serial = false;
    (void)shk_parse_bool(text, &serial, NULL);
    return serial ? "true" : "false";
  }
  return settings != NULL && text[0] == '\0' && strcmp(key, "serial") != 0 ? conditions[index].unset
                                                                           : text;
}

/* NULL if the result merges runs that differ in it. */
static const char *condition_of(const shk_result_t *result, size_t index) {
  const char *known = condition_in(result->sections, index);
  const json_t *merged = json_object_get(result->sections, "merged");
  for (size_t i = 0; i < json_array_size(merged); i++) {
    const char *other = condition_in(json_array_get(merged, i), index);
    if (known[0] != '\0' && other[0] != '\0' && strcmp(known, other) != 0) {
      return NULL;
    }
    known = known[0] == '\0' ? other : known;
  }
  return known;
}

bool shk_runs_differ(const shk_result_t *before, const shk_result_t *now, shk_family_t family,
                     char *why, size_t size) {
  for (size_t i = 0; i < SHK_COUNT_OF(conditions); i++) {
    const char *then = condition_of(before, i);
    const char *today = condition_of(now, i);
    if ((conditions[i].families >> (unsigned)family & 1U) == 0) {
      continue;
    }
    if (then == NULL || today == NULL) {
      shk_format(why, size, "runs that differ in %s were merged", conditions[i].name);
      return true;
    }
    if (then[0] != '\0' && today[0] != '\0' && strcmp(then, today) != 0) {
      shk_format(why, size, "%s was %s, and is %s", conditions[i].name, shk_quote(then).text,
                 shk_quote(today).text);
      return true;
    }
  }
  if (family == SHK_FAMILY_NETWORK && shk_hosts_are_ranks(before) != shk_hosts_are_ranks(now)) {
    shk_format(why, size, "one run was within a node, and the other between nodes");
    return true;
  }
  return false;
}

static bool has_one_rail(const shk_series_set_t *series_set) {
  for (size_t i = 1; i < series_set->count; i++) {
    if (strcmp(series_set->items[i].rail, series_set->items[0].rail) != 0) {
      return false;
    }
  }
  return true;
}

/* A bandwidth whose message size was chosen automatically is comparable with any of a large enough
 * size. */
static bool are_like_sizes(const shk_figure_series_t *a, const shk_figure_series_t *b) {
  const uint64_t smaller = SHK_MIN(a->bytes, b->bytes);
  const uint64_t larger = SHK_MAX(a->bytes, b->bytes);
  if (a->family == SHK_FAMILY_DEVICES) {
    return smaller >= larger / 2;
  }
  return smaller == larger ||
         (!a->is_time && larger == SHK_ANY_BYTES && smaller >= SHK_LEAST_BYTES_FOR_A_BANDWIDTH);
}

const shk_figure_series_t *shk_series_find_comparable(const shk_series_set_t *before,
                                                      const shk_series_set_t *now,
                                                      const shk_figure_series_t *series) {
  const bool single_rail = has_one_rail(before) && has_one_rail(now);
  for (size_t i = 0; i < before->count; i++) {
    const shk_figure_series_t *earlier = &before->items[i];
    const bool is_unnamed = earlier->rail[0] == '\0' || series->rail[0] == '\0';
    if (strcmp(earlier->what, series->what) == 0 && strcmp(earlier->work, series->work) == 0 &&
        (strcmp(earlier->rail, series->rail) == 0 || (is_unnamed && single_rail)) &&
        (strcmp(earlier->model, series->model) == 0 || earlier->model[0] == '\0' ||
         series->model[0] == '\0') &&
        are_like_sizes(earlier, series)) {
      return earlier;
    }
  }
  return NULL;
}

/* Rows that name no GPU model are taken to be of this model if the run had one class of node, which
 * had it. */
static bool had_only_model(const shk_result_t *before, const shk_figure_series_t *series) {
  const json_t *classes = json_object_get(before->sections, "inventory");
  const json_t *gpus =
      json_object_get(json_object_get(json_array_get(classes, 0), "outline"), "accelerator");
  const char *outline = json_string_value(json_array_get(gpus, 0));
  char name[sizeof series->model];
  shk_format(name, sizeof name, "%.*s,", (int)strcspn(series->model, "\n"), series->model);
  return json_array_size(classes) == 1 && json_array_size(gpus) == 1 && outline != NULL &&
         strstr(outline, name) != NULL;
}

bool shk_series_is_class_of(const shk_result_t *before, const shk_figure_series_t *earlier,
                            const shk_figure_series_t *series) {
  if (series->family != SHK_FAMILY_DEVICES) {
    return series->family == SHK_FAMILY_NETWORK;
  }
  return series->model[0] != '\0' && (earlier->model[0] != '\0' || had_only_model(before, series));
}

static bool is_sent_by_cpus(const shk_result_t *result) {
  const char *backend = shk_member_text(json_object_get(result->sections, "transport"), "backend");
  return backend[0] != '\0' && strcmp(backend, "nccl") != 0;
}

bool shk_is_cpu_traffic(const shk_result_t *result, shk_family_t family) {
  return family != SHK_FAMILY_DEVICES && shk_hosts_are_ranks(result) && is_sent_by_cpus(result);
}

static bool shares_cpus(const shk_result_t *result) {
  bool cpus_shared = shk_hosts_are_ranks(result);
  for (size_t i = 0; i < shk_merge_slot_count(result) && !cpus_shared; i++) {
    cpus_shared =
        json_is_true(json_object_get(shk_merge_member_at(result, i, "run"), "shared_machine"));
  }
  return cpus_shared;
}

static bool has_only_mode(const shk_result_t *result, const char *mode) {
  bool same = strcmp(shk_result_setting(result, "mode"), mode) == 0;
  for (size_t i = 1; i < shk_merge_slot_count(result) && same; i++) {
    const json_t *settings = json_object_get(shk_merge_member_at(result, i, "run"), "settings");
    same = settings == NULL || strcmp(shk_member_text(settings, "mode"), mode) == 0;
  }
  return same;
}

static shk_tolerance_t for_network(const shk_result_t *now, const shk_figure_series_t *series,
                                   bool cpus_shared, bool same_distances) {
  if (!series->is_time) {
    return (shk_tolerance_t){
        shk_hosts_are_ranks(now) ? SHK_TOLERANCE_WITHIN_A_NODE : SHK_TOLERANCE_BETWEEN_NODES, 0,
        cpus_shared};
  }
  if (cpus_shared) {
    return (shk_tolerance_t){SHK_LATENCY_TOLERANCE_AT_ANY_DISTANCE,
                             SHK_BASELINE_MARGIN_ON_ONE_MACHINE_NS, true};
  }
  if (same_distances) {
    return (shk_tolerance_t){SHK_LATENCY_TOLERANCE_AMONG_LIKE,
                             SHK_LATENCY_MARGIN_NS * SHK_SHARE_OF_THE_MARGIN_AMONG_LIKE, false};
  }
  return (shk_tolerance_t){SHK_LATENCY_TOLERANCE_AT_ANY_DISTANCE, SHK_LATENCY_MARGIN_NS, false};
}

/* The same tolerances as for the comparison with peers, except that on shared CPUs a time may grow
 * by whole scheduler time slices between two runs. */
shk_tolerance_t shk_tolerance_for(const shk_result_t *before, const shk_result_t *now,
                                  const shk_figure_series_t *series, bool same_hosts) {
  const bool cpus_shared = shares_cpus(before) || shares_cpus(now);
  if (series->family == SHK_FAMILY_DEVICES) {
    return (shk_tolerance_t){series->is_cpu ? SHK_TOLERANCE_CPU : SHK_TOLERANCE_GPU, 0, false};
  }
  if (series->family == SHK_FAMILY_COLLECTIVES) {
    return cpus_shared && is_sent_by_cpus(now)
               ? (shk_tolerance_t){SHK_TOLERANCE_SHARED_CPUS,
                                   SHK_COLLECTIVE_MARGIN_ON_ONE_MACHINE_NS, true}
               : (shk_tolerance_t){SHK_TOLERANCE_COLLECTIVE, SHK_COLLECTIVE_MARGIN_NS, false};
  }
  const char *mode = shk_result_setting(now, "mode");
  const bool same_mode = has_only_mode(before, mode) && has_only_mode(now, mode);
  return for_network(now, series, cpus_shared, same_hosts && same_mode);
}
