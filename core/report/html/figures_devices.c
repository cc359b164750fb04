/* One number for each device and metric, and the burn's samples over time for some of the
 * devices. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/config/nameset.h"
#include "core/report/html/figures.h"
#include "core/report/html/markup.h"

enum { MOST_NUMBERS = 700000, MOST_BURNS = 64, MOST_SAMPLES = 128, KEY_SIZE = 512 };

typedef struct {
  shk_nameset_t devices; /* "HOST\nBACKEND\nDEVICE" */
  shk_nameset_t metrics; /* "BACKEND\nCHECK\nMETRIC\nUNIT\nLOAD" */
  uint32_t shown;        /* of the metrics */
  uint16_t *codes;       /* by metric, then device */
  double *sizes;         /* that each code was measured at */
} table_t;

static bool locate(table_t *table, const json_t *row, uint32_t *device, uint32_t *metric) {
  char key[KEY_SIZE];
  shk_format(key, sizeof key, "%s\n%s\n%g", shk_member_text(row, "host"),
             shk_member_text(row, "backend"), shk_member_number(row, "device"));
  if (shk_nameset_add(&table->devices, key, device, NULL) != SHK_OK) {
    return false;
  }
  shk_format(key, sizeof key, "%s\n%s\n%s\n%s\n%s", shk_member_text(row, "backend"),
             shk_member_text(row, "check"), shk_member_text(row, "metric"),
             shk_member_text(row, "unit"),
             json_is_true(json_object_get(row, "under_load")) ? "under load" : "");
  return shk_nameset_add(&table->metrics, key, metric, NULL) == SHK_OK;
}

/* Of a sweep, the largest size counts; of several peers or NUMA nodes, the worst. */
static void enter(table_t *table, const json_t *row, size_t at) {
  const char *unit = shk_member_text(row, "unit");
  const bool is_time = strcmp(unit, "us") == 0 || strcmp(unit, "ns") == 0;
  const double size = strtod(shk_member_text(row, "size"), NULL);
  const uint16_t code = shk_code_of(shk_member_number(row, "value"));
  const bool worse = is_time ? code > table->codes[at] : code < table->codes[at];
  if (table->codes[at] == 0 || size > table->sizes[at] || (size >= table->sizes[at] && worse)) {
    table->codes[at] = code;
    table->sizes[at] = size;
  }
}

/* Until the codes are allocated, this only collects the devices and the metrics. */
static bool read_rows(table_t *table, const json_t *rows) {
  for (size_t i = 0; i < json_array_size(rows); i++) {
    uint32_t device = 0;
    uint32_t metric = 0;
    if (!locate(table, json_array_get(rows, i), &device, &metric)) {
      return false;
    }
    if (table->codes != NULL && table->sizes != NULL && metric < table->shown) {
      enter(table, json_array_get(rows, i), ((size_t)metric * table->devices.count) + device);
    }
  }
  return true;
}

static json_t *names_of(const shk_nameset_t *set, uint32_t count) {
  json_t *names = json_array();
  for (uint32_t i = 0; i < count; i++) {
    names = shk_json_push(names, shk_json_text(set->names[i]));
  }
  return names;
}

json_t *shk_figures_of_devices(const json_t *rows) {
  table_t table = {0};
  json_t *figures = NULL;
  const bool known = read_rows(&table, rows);
  table.shown = SHK_MIN(table.metrics.count, MOST_NUMBERS / (table.devices.count + 1));
  const size_t count = (size_t)table.shown * table.devices.count;
  table.codes = calloc(count + 1, sizeof *table.codes);
  table.sizes = calloc(count + 1, sizeof *table.sizes);
  if (known && table.codes != NULL && table.sizes != NULL && read_rows(&table, rows)) {
    /* clang-format off */
    figures = json_pack("{s:o, s:o, s:o, s:I}",
        "devices", names_of(&table.devices, table.devices.count),
        "metrics", names_of(&table.metrics, table.shown),
        "codes", shk_figures_pack(table.codes, count),
        "left_out", (json_int_t)(table.metrics.count - table.shown));
    /* clang-format on */
  }
  free(table.codes);
  free(table.sizes);
  shk_nameset_free(&table.devices);
  shk_nameset_free(&table.metrics);
  return figures;
}

typedef struct {
  const json_t *row;
  double priority; /* the lowest are shown first */
} burn_t;

static bool is_blamed(const shk_result_t *result, const json_t *row) {
  for (size_t i = 0; i < result->finding_count; i++) {
    const shk_finding_t *finding = &result->findings[i];
    const char *node = finding->host_count == 0 ? NULL : result->hosts[finding->hosts[0]].node;
    if (finding->has_device && node != NULL && finding->device == shk_member_count(row, "device") &&
        strcmp(node, shk_member_text(row, "host")) == 0) {
      return true;
    }
  }
  return false;
}

static int compare_burns(const void *left, const void *right) {
  const double a = ((const burn_t *)left)->priority;
  const double b = ((const burn_t *)right)->priority;
  return (a > b) - (a < b);
}

static json_t *burn_curve_of(const json_t *row) {
  const json_t *samples = json_object_get(row, "samples");
  const size_t stride = ((json_array_size(samples) - 1) / MOST_SAMPLES) + 1;
  json_t *points = json_array();
  for (size_t i = 0; i < json_array_size(samples); i += stride) {
    const json_t *sample = json_array_get(samples, i);
    points = shk_json_push(
        points,
        json_pack("[f, f, f, f, f, s]", shk_member_number(sample, "seconds"),
                  shk_member_number(sample, "value"), shk_member_number(sample, "temperature_C"),
                  shk_member_number(sample, "power_W"), shk_member_number(sample, "clock_MHz"),
                  shk_member_text(sample, "throttle_reasons")));
  }
  /* clang-format off */
  return json_pack("{s:s, s:s, s:f, s:s, s:o}",
      "host", shk_member_text(row, "host"),
      "backend", shk_member_text(row, "backend"),
      "device", shk_member_number(row, "device"),
      "unit", shk_member_text(row, "unit"),
      "samples", points);
  /* clang-format on */
}

/* Blamed devices come first, and then those that slowed most during the burn. */
json_t *shk_figures_of_burn(const shk_result_t *result, const json_t *rows) {
  burn_t *burns = calloc(json_array_size(rows) + 1, sizeof *burns);
  size_t count = 0;
  if (burns == NULL) {
    return NULL;
  }
  for (size_t i = 0; i < json_array_size(rows); i++) {
    const json_t *row = json_array_get(rows, i);
    if (json_array_size(json_object_get(row, "samples")) > 0) {
      const double kept =
          shk_member_number(row, "late") / fmax(shk_member_number(row, "early"), 1e-9);
      burns[count++] = (burn_t){.row = row, .priority = is_blamed(result, row) ? -1 : kept};
    }
  }
  qsort(burns, count, sizeof *burns, compare_burns);
  json_t *curves = json_array();
  for (size_t i = 0; i < count && i < MOST_BURNS; i++) {
    curves = shk_json_push(curves, burn_curve_of(burns[i].row));
  }
  free(burns);
  return json_pack("{s:o, s:I}", "courses", curves, "count", (json_int_t)count);
}
