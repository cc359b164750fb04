/* The figures, as rows of result.json and of bandwidth.csv. */
#include <string.h>

#include "cli/checks/device/phase.h"
#include "cli/console.h"
#include "gpu/telemetry/throttle.h"

static json_t *index_if_any(int32_t index) {
  return index >= 0 ? json_integer(index) : NULL;
}

static json_t *throttle_text(uint32_t reasons) {
  char text[256];
  shk_throttle_describe(reasons, text, sizeof text);
  return json_string(text);
}

json_t *shk_record_health(const shk_device_health_t *health) {
  if (health->readings == 0 && health->xid == 0 && health->ecc_uncorrected == 0) {
    return NULL;
  }
  /* clang-format off */
  return json_pack("{s:o*, s:I, s:I, s:o}",
      "xid", health->xid != 0 ? json_integer(health->xid) : NULL,
      "ecc_corrected", (json_int_t)health->ecc_corrected,
      "ecc_uncorrected", (json_int_t)health->ecc_uncorrected,
      "throttle_reasons", throttle_text(health->throttle_reasons));
  /* clang-format on */
}

static json_t *samples_of(const shk_device_result_t *result) {
  if (result->check != SHK_DEVICE_BURN || result->health.sample_count == 0) {
    return NULL;
  }
  json_t *samples = json_array();
  for (uint32_t i = 0; i < result->health.sample_count; i++) {
    const shk_health_sample_t *sample = &result->health.samples[i];
    /* clang-format off */
    (void)json_array_append_new(samples, json_pack("{s:f, s:f, s:I, s:I, s:I, s:o}",
        "seconds", sample->seconds,
        "value", sample->rate,
        "clock_MHz", (json_int_t)sample->clock_mhz,
        "power_W", (json_int_t)sample->power_w,
        "temperature_C", (json_int_t)sample->temperature_c,
        "throttle_reasons", throttle_text(sample->throttle_reasons)));
    /* clang-format on */
  }
  return samples;
}

static json_t *row_of(const shk_device_run_t *phase, const shk_device_node_t *node,
                      const shk_device_result_t *result, const shk_device_figure_t *figure) {
  const bool is_burn = result->check == SHK_DEVICE_BURN;
  /* clang-format off */
  return json_pack("{s:o, s:I, s:s, s:s, s:o, s:f, s:o, s:o, s:o*, s:o*, s:I, s:I, s:I, s:o*, s:o*,"
                   " s:o*, s:o*, s:o*}",
      "host", shk_json_text(shk_device_node_name(phase, node)),
      "device", (json_int_t)result->device,
      "backend", shk_device_kind_name(node->offer.list.devices[0].kind),
      "check", shk_device_check_name(result->check),
      "metric", shk_json_text(figure->metric),
      "value", figure->value,
      "unit", shk_json_text(figure->unit),
      "size", shk_json_text(figure->size),
      "numa_node", index_if_any(figure->numa_node),
      "peer", index_if_any(figure->peer),
      "rounds", (json_int_t)figure->rounds,
      "checked", (json_int_t)figure->checked,
      "wrong", (json_int_t)figure->wrong,
      "contention", shk_device_node_has_gpus(node) ? NULL : json_real(figure->contention),
      "under_load", phase->pass == SHK_PASS_LOAD ? json_true() : NULL,
      "early", is_burn ? json_real(figure->early) : NULL,
      "late", is_burn ? json_real(figure->late) : NULL,
      "samples", figure == result->figures ? samples_of(result) : NULL);
  /* clang-format on */
}

/* The members by which a later run decides whether its own figure is comparable. */
static json_t *comparability_of(const shk_device_node_t *node, uint32_t device,
                                const shk_device_figure_t *figure) {
  const shk_device_info_t *info = &node->offer.list.devices[device];
  return json_pack(
      "{s:o, s:I, s:o*}", "model", shk_json_text(info->name), "processors",
      (json_int_t)info->processors, "contended",
      shk_device_node_has_gpus(node) ? NULL : json_boolean(shk_speeds_is_contended(info, figure)));
}

static void report_failure(shk_run_t *run, const shk_error_t *error) {
  shk_console_error("%s", error->text);
  run->save_failed = true;
}

static FILE *bandwidth_stream(shk_device_run_t *phase) {
  shk_run_t *run = phase->run;
  shk_error_t error;
  if (phase->bandwidths.stream == NULL && run->result.folder != NULL && !run->save_failed) {
    if (shk_outfile_open(run->result.folder, "bandwidth.csv", &phase->bandwidths, &error) !=
        SHK_OK) {
      report_failure(run, &error);
      return NULL;
    }
    (void)fputs("host,device,backend,check,metric,numa_node,peer,bytes,bandwidth_GBps\n",
                phase->bandwidths.stream);
  }
  return phase->bandwidths.stream;
}

static void write_index(FILE *stream, int32_t index) {
  if (index >= 0) {
    (void)fprintf(stream, "%d", (int)index);
  }
  (void)fputc(',', stream);
}

/* Host names and metrics hold no character that would need quoting. */
static void write_bandwidth(shk_device_run_t *phase, const shk_device_node_t *node,
                            const shk_device_result_t *result, const shk_device_figure_t *figure) {
  FILE *stream = bandwidth_stream(phase);
  if (stream == NULL) {
    return;
  }
  (void)fprintf(stream, "%s,%u,%s,%s,%s,", shk_device_node_name(phase, node), result->device,
                shk_device_kind_name(node->offer.list.devices[0].kind),
                shk_device_check_name(result->check), figure->metric);
  write_index(stream, figure->numa_node);
  write_index(stream, figure->peer);
  (void)fprintf(stream, "%.*s,%.6g\n", (int)strspn(figure->size, "0123456789"), figure->size,
                figure->value);
}

static uint32_t peak_temperature(const shk_device_health_t *health) {
  uint32_t peak = 0;
  for (uint32_t i = 0; i < health->sample_count; i++) {
    peak = SHK_MAX(peak, health->samples[i].temperature_c);
  }
  return peak;
}

void shk_record_result(shk_device_run_t *phase, shk_device_node_t *node,
                       const shk_device_result_t *result) {
  for (uint32_t i = 0; i < result->figure_count; i++) {
    const shk_device_figure_t *figure = &result->figures[i];
    if (figure->is_missing) {
      continue;
    }
    json_t *row = row_of(phase, node, result, figure);
    (void)json_object_update_new(row, comparability_of(node, result->device, figure));
    shk_result_add_row(&phase->run->result, "devices", row);
    if (result->check == SHK_DEVICE_BANDWIDTH || result->check == SHK_DEVICE_P2P) {
      write_bandwidth(phase, node, result, figure);
    }
  }
  if (result->check == SHK_DEVICE_BURN &&
      peak_temperature(&result->health) > peak_temperature(&phase->hottest)) {
    phase->hottest = result->health;
    phase->hottest_label = (shk_speed_label_t){.node = node, .device = result->device};
  }
}

void shk_record_finish(shk_device_run_t *phase) {
  shk_error_t error;
  if (phase->bandwidths.stream != NULL &&
      shk_outfile_commit(&phase->bandwidths, &error) != SHK_OK) {
    report_failure(phase->run, &error);
  }
}
