#include "core/report/nccl_json.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>

enum { FILE_VERSION = 3, MAX_SUFFIX = 100000 };

static json_t *time_now(void) {
  const time_t now = time(NULL);
  char text[32] = "";
  struct tm local;
  if (localtime_r(&now, &local) != NULL) {
    (void)strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &local);
  }
  return json_string(text);
}

json_t *shk_nccl_json_begin(const shk_nccl_setup_t *setup, json_t *arguments) {
  const bool multiplies = setup->step_factor > 1;
  /* clang-format off */
  json_t *config = json_pack("{s:i, s:i, s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:i, s:b, s:b, s:[]}",
      "nthreads", 1,
      "ngpus", 1,
      "minimum_bytes", (json_int_t)setup->min_bytes,
      "maximum_bytes", (json_int_t)setup->max_bytes,
      multiplies ? "step_factor" : "step_bytes",
          (json_int_t)(multiplies ? setup->step_factor : setup->step_bytes),
      "warmup_iters", (json_int_t)setup->warmups,
      "iterations", (json_int_t)setup->iterations,
      "aggregated_iterations", (json_int_t)setup->aggregated,
      "validation", (json_int_t)setup->checks,
      "graph", 0,
      "blocking_collectives", (int)setup->blocking,
      "parallel_init", 0,
      "devices");
  return json_pack("{s:i, s:o, s:O?, s:[], s:n, s:o, s:o, s:[], s:[]}",
      "version", FILE_VERSION,
      "start_time", time_now(),
      "args", arguments,
      "env",
      "nccl_version",
      "transport", shk_json_text(setup->carrier),
      "config", config,
      "results",
      "errors");
  /* clang-format on */
}

void shk_nccl_json_add_rank(json_t *document, const shk_nccl_rank_t *rank) {
  /* clang-format off */
  (void)json_array_append_new(json_object_get(json_object_get(document, "config"), "devices"),
      json_pack("{s:I, s:I, s:I, s:o, s:I, s:o, s:o}",
          "rank", (json_int_t)rank->rank,
          "group", (json_int_t)rank->group,
          "pid", (json_int_t)rank->pid,
          "hostname", shk_json_text(rank->host),
          "device", (json_int_t)rank->device,
          "device_hex", shk_json_text(rank->pci),
          "device_info", shk_json_text(rank->model)));
  /* clang-format on */
}

static json_t *timing_of(const shk_coll_row_t *row, const shk_coll_timing_t *timing) {
  if (timing->seconds <= 0) {
    return json_null();
  }
  /* clang-format off */
  return json_pack("{s:f, s:f, s:f, s:o}",
      "time", timing->seconds * 1e6,
      "alg_bw", shk_coll_algorithm_rate(row, timing) / 1e9,
      "bus_bw", shk_coll_bus_rate(row, timing) / 1e9,
      "nwrong", timing->checked ? json_integer((json_int_t)timing->wrong) : json_null());
  /* clang-format on */
}

void shk_nccl_json_add_row(json_t *document, const shk_coll_row_t *row) {
  /* clang-format off */
  (void)json_array_append_new(json_object_get(document, "results"),
      json_pack("{s:I, s:I, s:s, s:s, s:o, s:o, s:o, s:I, s:s}",
          "size", (json_int_t)row->bytes,
          "count", (json_int_t)row->count,
          "type", row->type,
          "redop", row->op,
          "root", json_sprintf("%6d", row->root),
          "out_of_place", timing_of(row, &row->out_of_place),
          "in_place", timing_of(row, &row->in_place),
          "actual_iterations", (json_int_t)row->iterations,
          "experiment_name", ""));
  /* clang-format on */
}

void shk_nccl_json_end(json_t *document, const shk_nccl_totals_t *totals, const char *failure) {
  json_t *fast_enough = totals->least_bus_rate > 0 ? json_boolean(!shk_nccl_falls_short(totals))
                                                   : json_string("unchecked");
  (void)json_object_set_new(document, "out_of_bounds",
                            json_pack("{s:I, s:b}", "count", (json_int_t)totals->failed_checks,
                                      "okay", (int)(totals->failed_checks == 0)));
  (void)json_object_set_new(
      document, "average_bus_bandwidth",
      json_pack("{s:f, s:o}", "bandwidth", totals->mean_bus_rate / 1e9, "okay", fast_enough));
  if (failure != NULL) {
    (void)json_array_append_new(json_object_get(document, "errors"), shk_json_text(failure));
  }
  (void)json_object_set_new(document, "end_time", time_now());
}

static FILE *create_new(const char *path) {
  char name[PATH_MAX];
  shk_format(name, sizeof name, "%s", path);
  for (int number = 0; number < MAX_SUFFIX; number++) {
    FILE *file = fopen(name, "wxe");
    if (file != NULL || errno != EEXIST) {
      return file;
    }
    shk_format(name, sizeof name, "%s.%d", path, number);
  }
  return NULL;
}

shk_status_t shk_nccl_json_save(const json_t *document, const char *path, shk_error_t *error) {
  if (document == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  FILE *file = create_new(path);
  if (file == NULL) {
    return SHK_FAIL_ERRNO(error, "cannot write %s", path);
  }
  const bool written = json_dumpf(document, file, JSON_INDENT(1) | JSON_REAL_PRECISION(7)) == 0;
  return fclose(file) == 0 && written ? SHK_OK : SHK_FAIL_ERRNO(error, "cannot write %s", path);
}
