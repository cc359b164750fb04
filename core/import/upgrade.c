#include "core/import/upgrade.h"

#include <string.h>

#include "core/import/node_figures.h"
#include "core/import/pairs_reader.h"

/* Above this share of lost CPU time, a row that does not say was contended. */
#define CONTENDED_SHARE 0.1

typedef struct {
  const shk_result_t *result;
  shk_measurements_t measurements;
} pairs_t;

static shk_status_t take_pair(void *context, const shk_pair_row_t *row, bool auto_sized,
                              shk_error_t *error) {
  pairs_t *pairs = context;
  const uint32_t from = shk_result_find_host(pairs->result, row->source);
  const uint32_t to = shk_result_find_host(pairs->result, row->destination);
  return from == SHK_NO_HOST || to == SHK_NO_HOST
             ? SHK_OK
             : shk_measurements_add(&pairs->measurements, from, to, row, auto_sized, error);
}

shk_status_t shk_upgrade_node_figures(const shk_saved_result_t *saved, bool names_file,
                                      shk_result_t *result, shk_error_t *error) {
  if (saved->pairs == NULL || saved->result.rows.node_figures.items != NULL) {
    return SHK_OK;
  }
  pairs_t pairs = {.result = result};
  const size_t first = result->rows.node_figures.count;
  const shk_status_t status = shk_pairs_read_file(saved->pairs, take_pair, &pairs, error);
  shk_node_figures_add(result, &pairs.measurements);
  shk_measurements_free(&pairs.measurements);
  for (size_t i = first; names_file && i < result->rows.node_figures.count; i++) {
    shk_merge_label_row(&result->pool, &result->rows.node_figures.items[i].record, saved);
  }
  return status;
}

/* A row of a merge belongs to the run of its file. */
static void fill_times_and_runs(shk_result_t *result) {
  SHK_DICT(const shk_run_row_t *) runs = {0};
  SHK_EACH (other, result->merged) {
    const shk_run_row_t **entry =
        other->run == NULL ? NULL : SHK_DICT_AT(&result->pool, &runs, other->record.file);
    if (entry != NULL) {
      *entry = other->run;
    }
  }
  const int64_t start =
      shk_result_is_merge(result) ? 0 : shk_time_of(shk_run_started(result->metadata.run));
  for (size_t table = 0; table < shk_rows_type()->field_count; table++) {
    const shk_field_t *field = &shk_rows_type()->fields[table];
    for (size_t i = 0; i < shk_field_list(field, &result->rows)->count; i++) {
      shk_record_t *row = shk_field_record(field, &result->rows, i);
      uint32_t run = 0;
      row->time = row->started[0] == '\0' ? start : shk_time_of(row->started);
      row->run = runs.items != NULL && shk_nameset_find(&runs.keys, row->file, &run)
                     ? runs.items[run]
                     : result->metadata.run;
    }
  }
  shk_nameset_free(&runs.keys);
}

/* A rail's latency is left out: it is for the smallest message size, which the row does not
 * record. */
static void fill_coarse_figures(shk_result_t *result, const shk_rail_row_t *rail) {
  shk_node_figures_row_t row = {
      .record = rail->record, .rail = rail->rail, .metric = "tx", .bytes = SHK_NO_COUNT};
  shk_host_figure_t figure = {
      .median = rail->bandwidth_GBps, .best = rail->bandwidth_GBps, .readings = 1};
  for (uint32_t host = 0; host < result->host_count; host++) {
    figure.host = result->hosts[host].label;
    if (result->hosts[host].measured) {
      SHK_APPEND(&result->pool, &row.hosts, figure);
    }
  }
  SHK_APPEND(&result->pool, &result->coarse_figures, row);
  row.metric = "rx";
  SHK_APPEND(&result->pool, &result->coarse_figures, row);
}

/* The device rows of 0.1.0 name no model, but an inventory has it: "8 x MODEL, 80 GiB, ...". */
static void fill_only_gpu_model(shk_result_t *result) {
  if (result->rows.inventory.count != 1) {
    return;
  }
  const shk_value_t *gpus = shk_value_find(&result->rows.inventory.items->outline, "accelerator");
  const char *times = strstr(shk_value_as_text(shk_value_at(gpus, 0)), " x ");
  if (gpus->count == 1 && times != NULL) {
    const char *model = times + strlen(" x ");
    result->only_gpu_model =
        shk_pool_format(&result->pool, "%.*s", (int)strcspn(model, ","), model);
  }
}

/* Up to 0.2.0, a device's metric is only in the message, as in "slow in gemm fp32: ...", and any
 * other shows only in the unit. */
static void fill_metric(shk_finding_t *finding) {
  static const char *const by_unit[][2] = {
      {"GB/s", SHK_OF_BANDWIDTH}, {"us", SHK_OF_LATENCY}, {"nodes", SHK_OF_NODES}};
  const char *check = shk_value_find_text(&finding->evidence, "check");
  char words[32];
  shk_format(words, sizeof words, "%s ", check);
  const char *named = check[0] == '\0' ? NULL : strstr(finding->message, words);
  const char *metric = named == NULL ? "" : named + strlen(words);
  for (size_t i = 0; i < SHK_COUNT_OF(by_unit) && check[0] == '\0'; i++) {
    metric = strcmp(finding->unit, by_unit[i][0]) == 0 ? by_unit[i][1] : metric;
  }
  shk_format(finding->metric, sizeof finding->metric, "%.*s", (int)strcspn(metric, ": "), metric);
}

void shk_upgrade_findings(shk_result_t *saved) {
  for (size_t i = 0; i < saved->finding_count; i++) {
    shk_finding_t *finding = &saved->findings[i];
    if (finding->metric[0] == '\0' && !finding->under_load) {
      finding->is_upgraded = true;
      finding->under_load = strstr(finding->message, "with the devices under load") != NULL ||
                            strstr(finding->message, "with the fabric under load") != NULL;
      fill_metric(finding);
    }
  }
}

void shk_upgrade_result(shk_result_t *result) {
  fill_times_and_runs(result);
  fill_only_gpu_model(result);
  for (size_t i = 0; i < result->rows.pingpong.count && result->rows.node_figures.count == 0; i++) {
    fill_coarse_figures(result, &result->rows.pingpong.items[i]);
  }
  SHK_EACH (row, result->rows.devices) {
    if (row->contended == SHK_UNSAID && row->contention > CONTENDED_SHARE) {
      row->contended = SHK_YES;
    }
  }
  shk_transport_row_t *transport = result->metadata.transport;
  if (transport != NULL) {
    transport->sent_by_cpus =
        transport->backend[0] != '\0' && strcmp(transport->backend, "nccl") != 0;
  }
}
