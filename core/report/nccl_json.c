#include "core/report/nccl_json.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "core/model/json.h"

enum { FILE_VERSION = 3, MAX_SUFFIX = 100000 };

static shk_value_t time_now(shk_pool_t *pool, const char *key) {
  const time_t now = time(NULL);
  char text[32] = "";
  struct tm local;
  if (localtime_r(&now, &local) != NULL) {
    (void)strftime(text, sizeof text, "%Y-%m-%d %H:%M:%S", &local);
  }
  return shk_value_text(key, shk_pool_text(pool, text));
}

void shk_nccl_json_begin(shk_nccl_document_t *document, const shk_nccl_setup_t *setup,
                         const shk_texts_t *arguments) {
  shk_pool_t *pool = &document->pool;
  document->devices = shk_value_empty("devices", SHK_VALUE_LIST);
  document->results = shk_value_empty("results", SHK_VALUE_LIST);
  document->config = SHK_OBJECT(
      pool, "config", shk_value_integer("nthreads", 1), shk_value_integer("ngpus", 1),
      shk_value_integer("minimum_bytes", (int64_t)setup->min_bytes),
      shk_value_integer("maximum_bytes", (int64_t)setup->max_bytes),
      setup->step_factor > 1 ? shk_value_integer("step_factor", (int64_t)setup->step_factor)
                             : shk_value_integer("step_bytes", (int64_t)setup->step_bytes),
      shk_value_integer("warmup_iters", setup->warmups),
      shk_value_integer("iterations", setup->iterations),
      shk_value_integer("aggregated_iterations", setup->aggregated),
      shk_value_integer("validation", setup->checks),
      shk_value_integer("graph", setup->graph_launches),
      shk_value_flag("blocking_collectives", setup->blocking),
      shk_value_flag("parallel_init", false));
  SHK_PUT(pool, &document->root, shk_value_integer("version", FILE_VERSION),
          time_now(pool, "start_time"), shk_value_texts(pool, "args", arguments),
          shk_value_empty("env", SHK_VALUE_LIST), shk_value_empty("nccl_version", SHK_VALUE_NULL),
          shk_value_text("transport", setup->transport));
}

void shk_nccl_json_add_rank(shk_nccl_document_t *document, const shk_nccl_rank_t *rank) {
  const shk_value_t row = SHK_OBJECT(
      &document->pool, NULL, shk_value_integer("rank", rank->rank),
      shk_value_integer("group", rank->group), shk_value_integer("pid", rank->pid),
      shk_value_text("hostname", rank->host), shk_value_integer("device", rank->device),
      shk_value_text("device_hex", rank->pci), shk_value_text("device_info", rank->model));
  shk_value_append(&document->pool, &document->devices, row);
}

static shk_value_t timing_of(shk_pool_t *pool, const char *key, const shk_coll_row_t *row,
                             const shk_coll_timing_t *timing) {
  if (timing->seconds <= 0) {
    return shk_value_empty(key, SHK_VALUE_NULL);
  }
  return SHK_OBJECT(pool, key, shk_value_number("time", timing->seconds * 1e6),
                    shk_value_number("alg_bw", shk_coll_algorithm_rate(row, timing) / 1e9),
                    shk_value_number("bus_bw", shk_coll_bus_rate(row, timing) / 1e9),
                    timing->checked ? shk_value_integer("nwrong", (int64_t)timing->wrong)
                                    : shk_value_empty("nwrong", SHK_VALUE_NULL));
}

void shk_nccl_json_add_row(shk_nccl_document_t *document, const shk_coll_row_t *row) {
  shk_pool_t *pool = &document->pool;
  const shk_value_t added =
      SHK_OBJECT(pool, NULL, shk_value_integer("size", (int64_t)row->bytes),
                 shk_value_integer("count", (int64_t)row->count), shk_value_text("type", row->type),
                 shk_value_text("redop", row->op),
                 shk_value_text("root", shk_pool_format(pool, "%6d", row->root)),
                 timing_of(pool, "out_of_place", row, &row->out_of_place),
                 timing_of(pool, "in_place", row, &row->in_place),
                 shk_value_integer("actual_iterations", row->iterations),
                 shk_value_text("experiment_name", ""));
  shk_value_append(pool, &document->results, added);
}

void shk_nccl_json_end(shk_nccl_document_t *document, const shk_nccl_totals_t *totals,
                       const char *failure) {
  shk_pool_t *pool = &document->pool;
  const shk_value_t config = SHK_PUT(pool, &document->config, document->devices);
  const shk_value_t checks =
      SHK_OBJECT(pool, "out_of_bounds", shk_value_integer("count", (int64_t)totals->failed_checks),
                 shk_value_flag("okay", totals->failed_checks == 0));
  const shk_value_t mean = SHK_OBJECT(
      pool, "average_bus_bandwidth", shk_value_number("bandwidth", totals->mean_bus_rate / 1e9),
      totals->least_bus_rate > 0 ? shk_value_flag("okay", !shk_nccl_falls_short(totals))
                                 : shk_value_text("okay", "unchecked"));
  const shk_texts_t errors = {.items = &failure, .count = failure == NULL ? 0 : 1};
  SHK_PUT(pool, &document->root, config, document->results,
          shk_value_texts(pool, "errors", &errors), checks, mean, time_now(pool, "end_time"));
}

static FILE *create_new(const char *path, char name[PATH_MAX]) {
  shk_format(name, PATH_MAX, "%s", path);
  for (int number = 0; number < MAX_SUFFIX; number++) {
    FILE *file = fopen(name, "wxe");
    if (file != NULL || errno != EEXIST) {
      return file;
    }
    shk_format(name, PATH_MAX, "%s.%d", path, number);
  }
  return NULL;
}

shk_status_t shk_nccl_json_save(const shk_nccl_document_t *document, const char *path,
                                char name[PATH_MAX], shk_error_t *error) {
  shk_text_t text = {0};
  shk_json_write(&document->root, SHK_JSON_INDENTED, SHK_RESULT_DIGITS, &text);
  if (text.failed || document->pool.out_of_memory) {
    shk_text_free(&text);
    return SHK_FAIL_NO_MEMORY(error);
  }
  FILE *file = create_new(path, name);
  const bool written = file != NULL && fputs(shk_text_get(&text), file) >= 0;
  shk_text_free(&text);
  return file != NULL && fclose(file) == 0 && written
             ? SHK_OK
             : SHK_FAIL_ERRNO(error, "cannot write %s", path);
}
