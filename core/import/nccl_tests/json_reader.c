#include "core/import/nccl_tests/json_reader.h"

#include <math.h>
#include <string.h>

#include "core/import/nccl_tests/table.h"

static bool has(const shk_value_t *object, const char *key) {
  return shk_value_find(object, key)->kind != SHK_VALUE_NONE;
}

bool shk_nccl_json_is_one(const shk_value_t *document) {
  return !has(document, "schema") &&
         shk_value_find(shk_value_find(document, "config"), "devices")->kind == SHK_VALUE_LIST;
}

static uint64_t count_of(const shk_value_t *object, const char *key) {
  const shk_value_t *count = shk_value_find(object, key);
  return count->kind == SHK_VALUE_INTEGER && count->integer > 0 ? (uint64_t)count->integer : 0;
}

static double figure_of(const shk_value_t *object, const char *key) {
  return shk_value_as_number(shk_value_find(object, key));
}

static bool is_not_okay(const shk_value_t *total) {
  const shk_value_t *okay = shk_value_find(total, "okay");
  return okay->kind == SHK_VALUE_FLAG && okay->integer == 0;
}

/* It lists only the first GPU of each process. */
static shk_status_t read_ranks(const shk_value_t *config, shk_nccl_test_t *test,
                               shk_error_t *error) {
  const uint64_t each = count_of(config, "nthreads") * count_of(config, "ngpus");
  SHK_EACH (entry, *shk_value_find(config, "devices")) {
    shk_nccl_test_add_gpu(test, shk_value_find_text(entry, "device_info"));
    for (uint64_t k = 0; k == 0 || k < each; k++) {
      char device[SHK_HOST_NAME_SIZE];
      shk_format(device, sizeof device, "%s %zu", shk_value_find_text(entry, "device_hex"),
                 (size_t)(count_of(entry, "device") + k));
      SHK_TRY(shk_nccl_test_add_rank(test, count_of(entry, "rank") + k, count_of(entry, "group"),
                                     shk_value_find_text(entry, "hostname"), device, error));
    }
  }
  return SHK_OK;
}

static shk_nccl_figures_t figures_of(const shk_value_t *timing) {
  const char *clock = has(timing, "time") ? "time" : "cpu_time";
  return (shk_nccl_figures_t){.time_us = figure_of(timing, clock),
                              .algorithm_rate = figure_of(timing, "alg_bw"),
                              .bus_rate = figure_of(timing, "bus_bw"),
                              .wrong = figure_of(timing, "nwrong"),
                              .largest_error = NAN};
}

static void read_row(const shk_value_t *entry, shk_nccl_test_t *test) {
  shk_nccl_row_t row = {.bytes = count_of(entry, "size"),
                        .placements = {figures_of(shk_value_find(entry, "out_of_place")),
                                       figures_of(shk_value_find(entry, "in_place"))}};
  const char *root = shk_value_find_text(entry, "root");
  uint64_t number = 0;
  row.root = shk_nccl_read_count(root + strspn(root, " "), &number) ? (int64_t)number : -1;
  (void)shk_copy_text(row.type, sizeof row.type, shk_value_find_text(entry, "type"));
  (void)shk_copy_text(row.op, sizeof row.op, shk_value_find_text(entry, "redop"));
  shk_nccl_test_add_row(test, &row);
}

static void read_totals(const shk_value_t *document, shk_nccl_test_t *test) {
  const shk_value_t *checks = shk_value_find(document, "out_of_bounds");
  const shk_value_t *mean = shk_value_find(document, "average_bus_bandwidth");
  test->has_check_total = checks->kind != SHK_VALUE_NONE;
  test->check_failed = count_of(checks, "count") > 0 || is_not_okay(checks);
  test->has_mean = mean->kind != SHK_VALUE_NONE;
  test->mean_bus_rate = figure_of(mean, "bandwidth");
  test->too_slow = is_not_okay(mean);
  /* nccl-tests puts NCCL's last warning there, even after a good run. Ours has "transport". */
  const shk_value_t *failure = shk_value_at(shk_value_find(document, "errors"), 0);
  if (failure->kind == SHK_VALUE_TEXT && has(document, "transport")) {
    shk_format(test->failure, sizeof test->failure, "the test failed: %s", failure->text);
  }
}

/* Finds the collective in the program's name or, for "shakedown coll", in the words after it. */
static void read_name(const shk_value_t *arguments, shk_nccl_test_t *test) {
  for (size_t i = 0; i < arguments->count && test->name[0] == '\0'; i++) {
    const char *word = shk_value_as_text(shk_value_at(arguments, i));
    const char *slash = strrchr(word, '/');
    shk_nccl_find_name(slash == NULL ? word : slash, test->name, sizeof test->name);
  }
}

static shk_status_t read_test(const shk_value_t *document, shk_nccl_test_t *test,
                              shk_error_t *error) {
  read_name(shk_value_find(document, "args"), test);
  read_totals(document, test);
  SHK_TRY(read_ranks(shk_value_find(document, "config"), test, error));
  SHK_EACH (entry, *shk_value_find(document, "results")) {
    read_row(entry, test);
  }
  return SHK_OK;
}

shk_status_t shk_nccl_json_read(const char *name, const shk_value_t *document, shk_result_t *result,
                                shk_error_t *error) {
  shk_nccl_test_t test = {0};
  (void)shk_copy_text(test.source, sizeof test.source, name);
  const shk_status_t status = read_test(document, &test, error);
  *result = shk_nccl_test_take_result(&test);
  shk_nccl_test_free(&test);
  return status;
}
