#include "core/import/nccl_tests/json_reader.h"

#include <string.h>

#include "core/import/nccl_tests/table.h"
#include "core/report/members.h"

bool shk_nccl_json_is_one(const json_t *document) {
  return json_object_get(document, "schema") == NULL &&
         json_is_array(json_object_get(json_object_get(document, "config"), "devices"));
}

static uint64_t count_of(const json_t *object, const char *key) {
  const json_int_t count = json_integer_value(json_object_get(object, key));
  return count > 0 ? (uint64_t)count : 0;
}

/* It lists only the first GPU of each process. */
static shk_status_t read_ranks(const json_t *config, shk_nccl_test_t *test, shk_error_t *error) {
  const json_t *devices = json_object_get(config, "devices");
  const uint64_t each = count_of(config, "nthreads") * count_of(config, "ngpus");
  for (size_t i = 0; i < json_array_size(devices); i++) {
    const json_t *entry = json_array_get(devices, i);
    for (uint64_t k = 0; k == 0 || k < each; k++) {
      char device[SHK_HOST_NAME_SIZE];
      shk_format(device, sizeof device, "%s %zu", shk_member_text(entry, "device_hex"),
                 (size_t)(count_of(entry, "device") + k));
      SHK_TRY(shk_nccl_test_add_rank(test, count_of(entry, "rank") + k, count_of(entry, "group"),
                                     shk_member_text(entry, "hostname"), device, error));
    }
  }
  return SHK_OK;
}

static shk_nccl_figures_t figures_of(const json_t *timing) {
  const char *clock = json_object_get(timing, "time") == NULL ? "cpu_time" : "time";
  return (shk_nccl_figures_t){.time_us = shk_member_figure(timing, clock),
                              .algorithm_rate = shk_member_figure(timing, "alg_bw"),
                              .bus_rate = shk_member_figure(timing, "bus_bw"),
                              .wrong = shk_member_figure(timing, "nwrong"),
                              .largest_error = NAN};
}

static shk_status_t read_row(const json_t *entry, shk_nccl_test_t *test, shk_error_t *error) {
  shk_nccl_row_t row = {.bytes = count_of(entry, "size"),
                        .placements = {figures_of(json_object_get(entry, "out_of_place")),
                                       figures_of(json_object_get(entry, "in_place"))}};
  const char *root = shk_member_text(entry, "root");
  uint64_t number = 0;
  row.root = shk_nccl_read_count(root + strspn(root, " "), &number) ? (int64_t)number : -1;
  (void)shk_copy_text(row.type, sizeof row.type, shk_member_text(entry, "type"));
  (void)shk_copy_text(row.op, sizeof row.op, shk_member_text(entry, "redop"));
  return shk_nccl_test_add_row(test, &row, error);
}

static void read_totals(const json_t *document, shk_nccl_test_t *test) {
  const json_t *checks = json_object_get(document, "out_of_bounds");
  const json_t *mean = json_object_get(document, "average_bus_bandwidth");
  test->has_check_total = checks != NULL;
  test->check_failed =
      count_of(checks, "count") > 0 || json_is_false(json_object_get(checks, "okay"));
  test->has_mean = mean != NULL;
  test->mean_bus_rate = shk_member_figure(mean, "bandwidth");
  test->too_slow = json_is_false(json_object_get(mean, "okay"));
  /* nccl-tests puts NCCL's last warning there, even after a good run. Ours has "transport". */
  const char *failure = json_string_value(json_array_get(json_object_get(document, "errors"), 0));
  if (failure != NULL && json_object_get(document, "transport") != NULL) {
    shk_format(test->failure, sizeof test->failure, "the test failed: %s", failure);
  }
}

/* Finds the collective in the program's name or, for "shakedown coll", in the words after it. */
static void read_name(const json_t *arguments, shk_nccl_test_t *test) {
  for (size_t i = 0; i < json_array_size(arguments) && test->name[0] == '\0'; i++) {
    const char *word = json_string_value(json_array_get(arguments, i));
    const char *slash = word == NULL ? NULL : strrchr(word, '/');
    if (word != NULL) {
      shk_nccl_find_name(slash == NULL ? word : slash, test->name, sizeof test->name);
    }
  }
}

static shk_status_t read_test(const json_t *document, shk_nccl_test_t *test, shk_error_t *error) {
  const json_t *rows = json_object_get(document, "results");
  read_name(json_object_get(document, "args"), test);
  read_totals(document, test);
  SHK_TRY(read_ranks(json_object_get(document, "config"), test, error));
  for (size_t i = 0; i < json_array_size(rows); i++) {
    SHK_TRY(read_row(json_array_get(rows, i), test, error));
  }
  return SHK_OK;
}

shk_status_t shk_nccl_json_convert(const char *name, const json_t *document, json_t **result,
                                   shk_error_t *error) {
  shk_nccl_test_t test = {0};
  (void)shk_copy_text(test.source, sizeof test.source, name);
  const shk_status_t status = read_test(document, &test, error);
  *result = status == SHK_OK ? shk_nccl_test_result(&test) : NULL;
  shk_nccl_test_free(&test);
  return status == SHK_OK && *result == NULL ? SHK_FAIL_NO_MEMORY(error) : status;
}
