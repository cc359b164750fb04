/* A result as Prometheus's gauges, in base units. No series comes twice, and none is for a pair of
 * nodes. */
#include <string.h>
#include <time.h>

#include "core/report/formats.h"
#include "core/report/json_words.h"
#include "core/report/members.h"
#include "core/report/nodes.h"
#include "core/report/prometheus_gauge.h"

/* States are listed in order of severity. A series that is set twice keeps the more severe. */
static const char *const verdict_states[] = {"pass", "incomplete", "fail", NULL};
static const char *const check_states[] = {"skipped", "pass", "incomplete", "fail", NULL};
static const char *const test_states[] = {"skipped", "pass", "flaky", "timeout", "fail", NULL};
static const char *const node_states[] = {[SHK_HOST_UNTESTED] = "untested",
                                          [SHK_HOST_HEALTHY] = "healthy",
                                          [SHK_HOST_AFFECTED] = "affected",
                                          [SHK_HOST_FAULTY] = "faulty",
                                          NULL};

enum { MOST_LABELS = 8 };

/* A section's rows, and the members that tell them apart, as {label, member}. */
typedef struct {
  const char *name;
  const char *labels[MOST_LABELS + 1][2];
} section_t;

/* clang-format off */
static const section_t rails = {"pingpong", {{"rail", "rail"}}};
static const section_t tests = {"tests", {{"test", "name"}, {"node", "host"}}};
static const section_t devices = {"devices", {
    {"node", "host"}, {"device", "device"}, {"backend", "backend"}, {"check", "check"},
    {"metric", "metric"}, {"size", "size"}, {"numa_node", "numa_node"}, {"under_load", "under_load"}}};
static const section_t collectives = {"collectives", {
    {"collective", "name"}, {"dtype", "dtype"}, {"op", "op"}, {"ranks", "ranks"},
    {"bytes", "bytes"}, {"rail", "rail"}}};

/* Where rows have the same labels, the worst figure is kept. */
static const struct {
  const section_t *section;
  const char *member;
  const char *unit; /* that the row must have, or NULL */
  double scale;
  shk_gauge_fold_t fold;
  const char *name;
  const char *help;
} figures[] = {
    {&rails, "latency_us", NULL, 1e-6, SHK_GAUGE_MOST,
     "rail_latency_seconds", "The usual half round trip between two nodes."},
    {&rails, "bandwidth_GBps", NULL, 1e9, SHK_GAUGE_LEAST,
     "rail_bandwidth_bytes_per_second", "The usual bandwidth from one node to another."},
    {&rails, "lowest_bandwidth_GBps", NULL, 1e9, SHK_GAUGE_LEAST,
     "rail_lowest_bandwidth_bytes_per_second", "The bandwidth of the slowest pair."},
    {&rails, "highest_bandwidth_GBps", NULL, 1e9, SHK_GAUGE_MOST,
     "rail_highest_bandwidth_bytes_per_second", "The bandwidth of the fastest pair."},
    {&rails, "bisection_GBps", NULL, 1e9, SHK_GAUGE_LEAST,
     "rail_bisection_bytes_per_second", "The bisection bandwidth."},
    {&rails, "pairs_measured", NULL, 1, SHK_GAUGE_SUM,
     "rail_measured_pairs", "Pairs that were measured."},
    {&devices, "value", "GB/s", 1e9, SHK_GAUGE_LEAST,
     "device_bandwidth_bytes_per_second", "A device's bandwidth; between GPUs, with its slowest peer."},
    {&devices, "value", "GFLOP/s", 1e9, SHK_GAUGE_LEAST,
     "device_operations_per_second", "A device's arithmetic operations a second."},
    {&devices, "wrong", NULL, 1, SHK_GAUGE_SUM,
     "device_wrong_results", "Results that a device got wrong."},
    {&collectives, "time_us", NULL, 1e-6, SHK_GAUGE_MOST,
     "collective_duration_seconds", "The time of one operation, out of place."},
    {&collectives, "algbw_GBps", NULL, 1e9, SHK_GAUGE_LEAST,
     "collective_algorithm_bandwidth_bytes_per_second", "A collective's size over its time."},
    {&collectives, "busbw_GBps", NULL, 1e9, SHK_GAUGE_LEAST,
     "collective_bus_bandwidth_bytes_per_second", "A collective's bus bandwidth."},
    {&collectives, "wrong", NULL, 1, SHK_GAUGE_SUM,
     "collective_wrong_elements", "Elements that a collective got wrong."},
    {&tests, "seconds", NULL, 1, SHK_GAUGE_MOST,
     "test_duration_seconds", "How long a test of a suite took."},
};
/* clang-format on */

static double index_of(const char *const *states, const char *state) {
  for (size_t i = 0; states[i] != NULL; i++) {
    if (strcmp(states[i], state) == 0) {
      return (double)i;
    }
  }
  return NAN;
}

static void label_number(shk_gauge_t *gauge, const char *name, long long number) {
  char text[24];
  shk_format(text, sizeof text, "%lld", number);
  shk_gauge_label(gauge, name, text);
}

static void label_row(shk_gauge_t *gauge, const section_t *section, const json_t *row) {
  for (size_t i = 0; section->labels[i][0] != NULL; i++) {
    const char *const *label = section->labels[i];
    const json_t *value = json_object_get(row, label[1]);
    if (json_is_integer(value)) {
      label_number(gauge, label[0], json_integer_value(value));
    } else {
      shk_gauge_label(gauge, label[0],
                      json_is_true(value) ? "true" : shk_member_text(row, label[1]));
    }
  }
}

static double start_of(const json_t *holder) {
  struct tm utc = {0};
  const char *started = shk_member_text(json_object_get(holder, "run"), "started");
  return strptime(started, "%Y-%m-%dT%H:%M:%SZ", &utc) == NULL ? NAN : (double)timegm(&utc);
}

static void add_run(const shk_result_t *result, shk_text_t *out) {
  shk_gauge_t gauge = {.fold = SHK_GAUGE_MOST};
  shk_gauge_set(&gauge, index_of(verdict_states, verdicts[shk_result_verdict(result)]));
  shk_gauge_finish_states(&gauge, "verdict", "1 for the run's verdict.", "verdict", verdict_states,
                          out);
  shk_gauge_set(&gauge, result->drill[0] == '\0' ? 0 : 1);
  shk_gauge_finish(&gauge, "drill", "1 if a fault was planted on purpose.", out);
  const json_t *merged = json_object_get(result->sections, "merged");
  shk_gauge_set(&gauge, start_of(result->sections));
  for (size_t i = 0; i < json_array_size(merged); i++) {
    shk_gauge_set(&gauge, start_of(json_array_get(merged, i)));
  }
  shk_gauge_finish(&gauge, "run_start_timestamp_seconds",
                   "When the run began; of merged runs, the latest.", out);
}

static void add_checks(const shk_result_t *result, shk_text_t *out) {
  shk_gauge_t status = {.fold = SHK_GAUGE_MOST};
  shk_gauge_t seconds = {.fold = SHK_GAUGE_SUM};
  for (size_t i = 0; i < result->check_count; i++) {
    const shk_check_t *check = &result->checks[i];
    shk_gauge_label(&status, "check", check->name);
    shk_gauge_set(&status, index_of(check_states, statuses[check->status]));
    shk_gauge_label(&seconds, "check", check->name);
    shk_gauge_set(&seconds, check->seconds);
  }
  shk_gauge_finish_states(&status, "check_status", "1 for a check's status.", "status",
                          check_states, out);
  shk_gauge_finish(&seconds, "check_duration_seconds", "How long a check took.", out);
}

static void add_nodes(const shk_nodes_t *nodes, shk_text_t *out) {
  shk_gauge_t counts = {.fold = SHK_GAUGE_SUM};
  shk_gauge_t states = {.fold = SHK_GAUGE_MOST};
  for (size_t i = 0; node_states[i] != NULL; i++) {
    shk_gauge_label(&counts, "state", node_states[i]);
    shk_gauge_set(&counts, 0);
  }
  for (uint32_t node = 0; node < nodes->names.count; node++) {
    shk_gauge_label(&counts, "state", node_states[nodes->states[node]]);
    shk_gauge_set(&counts, 1);
    shk_gauge_label(&states, "node", nodes->names.names[node]);
    shk_gauge_set(&states, (double)nodes->states[node]);
  }
  shk_gauge_finish(&counts, "nodes", "Nodes in each state.", out);
  shk_gauge_finish_states(&states, "node_state", "1 for a node's state.", "state", node_states,
                          out);
}

static void count_finding(shk_gauge_t *gauge, const shk_finding_t *finding) {
  shk_gauge_label(gauge, "kind", kinds[finding->kind]);
  shk_gauge_label(gauge, "fault", faults[finding->fault]);
  shk_gauge_label(gauge, "rail", finding->rail);
  if (finding->has_device) {
    label_number(gauge, "device", finding->device);
  }
  shk_gauge_set(gauge, 1);
}

/* A link counts for each of its ends, so that the series grow with the nodes and not the pairs. */
static void count_for_nodes(shk_gauge_t *gauge, const shk_finding_t *finding,
                            const shk_nodes_t *nodes) {
  uint32_t last = SHK_NO_NODE;
  for (uint32_t i = 0; i < finding->host_count; i++) {
    const uint32_t node = nodes->of_host[finding->hosts[i]];
    if (node != SHK_NO_NODE && node != last) {
      shk_gauge_label(gauge, "node", nodes->names.names[node]);
      count_finding(gauge, finding);
    }
    last = node;
  }
}

static void add_findings(const shk_result_t *result, const shk_nodes_t *nodes, shk_text_t *out) {
  shk_gauge_t all = {.fold = SHK_GAUGE_SUM};
  shk_gauge_t of_nodes = {.fold = SHK_GAUGE_SUM};
  shk_gauge_t of_switches = {.fold = SHK_GAUGE_SUM};
  for (size_t i = 0; i < SHK_COUNT_OF(kinds) * SHK_COUNT_OF(faults); i++) {
    shk_gauge_label(&all, "kind", kinds[i / SHK_COUNT_OF(faults)]);
    shk_gauge_label(&all, "fault", faults[i % SHK_COUNT_OF(faults)]);
    shk_gauge_set(&all, 0);
  }
  for (size_t i = 0; i < result->finding_count; i++) {
    const shk_finding_t *finding = &result->findings[i];
    count_finding(&all, &(shk_finding_t){.kind = finding->kind, .fault = finding->fault});
    if (finding->kind == SHK_KIND_SWITCH) {
      shk_gauge_label(&of_switches, "switch", finding->name);
      count_finding(&of_switches, finding);
    } else if (finding->kind != SHK_KIND_CLUSTER) {
      count_for_nodes(&of_nodes, finding, nodes);
    }
  }
  shk_gauge_finish(&all, "findings", "Faults that were found.", out);
  shk_gauge_finish(&of_nodes, "node_findings", "Faults of a node, its devices or its links.", out);
  shk_gauge_finish(&of_switches, "switch_findings", "Faults of a switch.", out);
}

static void add_figures(const shk_result_t *result, shk_text_t *out) {
  for (size_t i = 0; i < SHK_COUNT_OF(figures); i++) {
    const json_t *rows = json_object_get(result->sections, figures[i].section->name);
    shk_gauge_t gauge = {.fold = figures[i].fold};
    for (size_t k = 0; k < json_array_size(rows); k++) {
      const json_t *row = json_array_get(rows, k);
      if (figures[i].unit == NULL || strcmp(figures[i].unit, shk_member_text(row, "unit")) == 0) {
        label_row(&gauge, figures[i].section, row);
        shk_gauge_set(&gauge, shk_member_figure(row, figures[i].member) * figures[i].scale);
      }
    }
    shk_gauge_finish(&gauge, figures[i].name, figures[i].help, out);
  }
}

static void add_tests(const json_t *rows, shk_text_t *out) {
  shk_gauge_t status = {.fold = SHK_GAUGE_MOST};
  shk_gauge_t attempts = {.fold = SHK_GAUGE_MOST};
  shk_gauge_t counts = {.fold = SHK_GAUGE_SUM};
  for (size_t i = 0; i < json_array_size(rows); i++) {
    const json_t *row = json_array_get(rows, i);
    const json_t *cases = json_object_get(row, "cases");
    label_row(&status, &tests, row);
    shk_gauge_set(&status, index_of(test_states, shk_member_text(row, "status")));
    label_row(&attempts, &tests, row);
    shk_gauge_set(&attempts, (double)json_array_size(json_object_get(row, "attempts")));
    for (size_t k = 0; k < json_array_size(cases); k++) {
      label_row(&counts, &tests, row);
      shk_gauge_label(&counts, "status", shk_member_text(json_array_get(cases, k), "status"));
      shk_gauge_set(&counts, 1);
    }
  }
  shk_gauge_finish_states(&status, "test_status", "1 for the status of a suite's test.", "status",
                          test_states, out);
  shk_gauge_finish(&attempts, "test_attempts", "How often a test was run.", out);
  shk_gauge_finish(&counts, "test_cases", "The cases that a test reported, by status.", out);
}

static void add_changes(const json_t *changes, shk_text_t *out) {
  static const char *const ways[] = {"worse", "better"};
  shk_gauge_t gauge = {.fold = SHK_GAUGE_SUM};
  for (size_t way = 0; json_is_array(changes) && way < SHK_COUNT_OF(ways); way++) {
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(changes); i++) {
      count += strcmp(shk_member_text(json_array_get(changes, i), "change"), ways[way]) == 0;
    }
    shk_gauge_label(&gauge, "change", ways[way]);
    shk_gauge_set(&gauge, (double)count);
  }
  shk_gauge_finish(&gauge, "baseline_changes", "Figures that differ from the baseline's.", out);
}

void shk_report_prometheus(const shk_result_t *result, shk_text_t *out) {
  shk_nodes_t nodes;
  if (!shk_nodes_gather(result, &nodes)) {
    out->failed = true;
    return;
  }
  add_run(result, out);
  add_checks(result, out);
  add_nodes(&nodes, out);
  add_findings(result, &nodes, out);
  add_figures(result, out);
  add_tests(json_object_get(result->sections, tests.name), out);
  add_changes(json_object_get(json_object_get(result->sections, "baseline"), "changes"), out);
  shk_nodes_free(&nodes);
}
