#include "core/import/measurements.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/config/quote.h"

enum { MOST_RAILS = 256, MOST_SAMPLE_SETS = 2048, MOST_SAMPLES = 1 << 28 };

/* Between these, no sum or ratio of scores leaves a float's range. */
#define LOWEST_SCORE 1e-3
#define HIGHEST_SCORE 1e18

static shk_status_t add_rail(shk_measurements_t *measurements, const char *name, uint32_t *rail,
                             shk_error_t *error) {
  if (shk_nameset_find(&measurements->rails, name, rail)) {
    return SHK_OK;
  }
  bool printable = strlen(name) < sizeof((shk_finding_t *)NULL)->rail;
  for (const char *at = name; *at != '\0'; at++) {
    printable = printable && (unsigned char)*at >= ' ' && *at != '\x7F';
  }
  if (!printable) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "%s is not a rail's name", shk_quote(name).text);
  }
  if (measurements->rails.count == MOST_RAILS) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d rails", MOST_RAILS);
  }
  return shk_nameset_add(&measurements->rails, name, rail, error);
}

/* Rows cycle through rails and sizes, so the search starts from the set that was used last. */
static shk_status_t find_sample_set(shk_measurements_t *measurements, shk_sample_set_t wanted,
                                    shk_error_t *error) {
  for (size_t tried = 0; tried < measurements->sample_set_count; tried++) {
    const shk_sample_set_t *sample_set = &measurements->sample_sets[measurements->last_sample_set];
    if (sample_set->rail == wanted.rail && sample_set->symptom == wanted.symptom &&
        sample_set->bytes == wanted.bytes) {
      return SHK_OK;
    }
    const size_t next = measurements->last_sample_set + 1;
    measurements->last_sample_set = next == measurements->sample_set_count ? 0 : next;
  }
  if (measurements->sample_set_count == MOST_SAMPLE_SETS) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d combinations of rail, size and figure",
                    MOST_SAMPLE_SETS);
  }
  shk_sample_set_t *sample_sets =
      shk_array_reserve(measurements->sample_sets, &measurements->sample_set_capacity,
                        measurements->sample_set_count + 1, sizeof *sample_sets);
  if (sample_sets == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  measurements->sample_sets = sample_sets;
  measurements->last_sample_set = measurements->sample_set_count++;
  sample_sets[measurements->last_sample_set] = wanted;
  return SHK_OK;
}

static shk_status_t add_sample(shk_measurements_t *measurements, shk_sample_set_t wanted,
                               shk_sample_t sample, double score, shk_error_t *error) {
  if (++measurements->sample_count > MOST_SAMPLES) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d readings", MOST_SAMPLES);
  }
  if (score > HIGHEST_SCORE || (score > 0 && score < LOWEST_SCORE)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the %s is beyond belief",
                    wanted.symptom == SHK_SYMPTOM_LATENCY ? "latency" : "bandwidth");
  }
  SHK_TRY(find_sample_set(measurements, wanted, error));
  shk_sample_set_t *sample_set = &measurements->sample_sets[measurements->last_sample_set];
  shk_sample_t *samples = shk_array_reserve(sample_set->samples, &sample_set->capacity,
                                            sample_set->count + 1, sizeof sample);
  if (samples == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  sample.score = (float)score;
  sample_set->samples = samples;
  samples[sample_set->count++] = sample;
  return SHK_OK;
}

static shk_status_t add_minimum(shk_sample_set_t *sample_set, uint32_t label, double minimum_ns,
                                shk_error_t *error) {
  float *min_latency = shk_array_reserve(sample_set->min_latency, &sample_set->min_latency_capacity,
                                         (size_t)label + 1, sizeof *min_latency);
  if (min_latency == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  sample_set->min_latency = min_latency;
  while (sample_set->min_latency_count <= label) {
    min_latency[sample_set->min_latency_count++] = 0;
  }
  if (min_latency[label] == 0 || minimum_ns < min_latency[label]) {
    min_latency[label] = (float)minimum_ns;
  }
  return SHK_OK;
}

shk_status_t shk_measurements_add(shk_measurements_t *measurements, uint32_t from, uint32_t to,
                                  const shk_pair_row_t *row, bool auto_sized, shk_error_t *error) {
  shk_sample_set_t sample_set = {.bytes = UINT64_MAX};
  SHK_TRY(add_rail(measurements, row->rail, &sample_set.rail, error));
  const shk_sample_t sample = {.from = (uint16_t)from, .to = (uint16_t)to};
  if (strcmp(row->status, "ok") != 0) {
    sample_set.symptom =
        strcmp(row->status, "corrupt") == 0 ? SHK_SYMPTOM_CORRUPT : SHK_SYMPTOM_UNREACHABLE;
    return add_sample(measurements, sample_set, sample, 0, error);
  }
  sample_set.bytes = row->has_bytes && !auto_sized ? row->bytes : UINT64_MAX;
  if (row->latency_ns > 0) {
    sample_set.symptom = SHK_SYMPTOM_LATENCY;
    SHK_TRY(add_sample(measurements, sample_set, sample, 1e9 / row->latency_ns, error));
    if (row->minimum_ns > 0 && row->minimum_ns <= row->latency_ns) {
      shk_sample_set_t *latencies = &measurements->sample_sets[measurements->last_sample_set];
      SHK_TRY(add_minimum(latencies, from, row->minimum_ns, error));
      SHK_TRY(add_minimum(latencies, to, row->minimum_ns, error));
    }
  }
  if (row->bytes_per_second > 0) {
    sample_set.symptom = SHK_SYMPTOM_BANDWIDTH;
    SHK_TRY(add_sample(measurements, sample_set, sample, row->bytes_per_second, error));
  }
  return SHK_OK;
}

static void count_readings(const shk_measurements_t *measurements, shk_symptom_t symptom,
                           uint32_t *of_host) {
  for (size_t i = 0; i < measurements->sample_set_count; i++) {
    const shk_sample_set_t *set = &measurements->sample_sets[i];
    for (size_t k = 0; set->symptom == symptom && k < set->count; k++) {
      const uint32_t is_reading = set->samples[k].score > 0 ? 1 : 0;
      of_host[set->samples[k].from] += is_reading;
      of_host[set->samples[k].to] += is_reading;
    }
  }
}

/* A host with a single reading was not part of the survey, so it has missed nothing. */
static bool lacks_figure(uint32_t readings, uint32_t other_readings) {
  return readings == 0 && other_readings > 1;
}

static void require_figure(const char *name, const uint32_t *readings, const uint32_t *others,
                           shk_result_t *result) {
  size_t with = 0;
  size_t without = 0;
  for (uint32_t host = 0; host < result->host_count; host++) {
    with += readings[host] > 0 ? 1 : 0;
    without += lacks_figure(readings[host], others[host]) ? 1 : 0;
  }
  if (without == 0 || with < 3 * without) {
    return;
  }
  for (uint32_t host = 0; host < result->host_count; host++) {
    result->hosts[host].missed =
        result->hosts[host].missed || lacks_figure(readings[host], others[host]);
  }
  shk_result_note(result, "the pairs give no %s for %zu host%s, and do for the other %zu", name,
                  without, shk_plural(without), with);
}

void shk_measurements_require_usual_figures(const shk_measurements_t *measurements,
                                            shk_result_t *result) {
  uint32_t *latencies = shk_pool_alloc(&result->pool, result->host_count, sizeof(uint32_t));
  uint32_t *bandwidths = shk_pool_alloc(&result->pool, result->host_count, sizeof(uint32_t));
  if (latencies != NULL && bandwidths != NULL) {
    count_readings(measurements, SHK_SYMPTOM_LATENCY, latencies);
    count_readings(measurements, SHK_SYMPTOM_BANDWIDTH, bandwidths);
    require_figure("bandwidth", bandwidths, latencies, result);
    require_figure("latency", latencies, bandwidths, result);
  }
}

void shk_measurements_free(shk_measurements_t *measurements) {
  for (size_t i = 0; i < measurements->sample_set_count; i++) {
    free(measurements->sample_sets[i].samples);
    free(measurements->sample_sets[i].min_latency);
  }
  free(measurements->sample_sets);
  shk_nameset_free(&measurements->rails);
  *measurements = (shk_measurements_t){0};
}
