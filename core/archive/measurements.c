#include "core/archive/measurements.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/array.h"
#include "core/config/quote.h"

enum { MOST_RAILS = 256, MOST_PILES = 2048, MOST_SAMPLES = 1 << 28 };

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

/* Rows come in cycles, so the search starts from the last pile. */
static shk_status_t find_pile(shk_measurements_t *measurements, shk_pile_t wanted,
                              shk_error_t *error) {
  for (size_t tried = 0; tried < measurements->pile_count; tried++) {
    const shk_pile_t *pile = &measurements->piles[measurements->last_pile];
    if (pile->rail == wanted.rail && pile->symptom == wanted.symptom &&
        pile->bytes == wanted.bytes) {
      return SHK_OK;
    }
    const size_t next = measurements->last_pile + 1;
    measurements->last_pile = next == measurements->pile_count ? 0 : next;
  }
  if (measurements->pile_count == MOST_PILES) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d combinations of rail, size and figure",
                    MOST_PILES);
  }
  shk_pile_t *piles = shk_array_reserve(measurements->piles, &measurements->pile_capacity,
                                        measurements->pile_count + 1, sizeof *piles);
  if (piles == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  measurements->piles = piles;
  measurements->last_pile = measurements->pile_count++;
  piles[measurements->last_pile] = wanted;
  return SHK_OK;
}

static shk_status_t add_sample(shk_measurements_t *measurements, shk_pile_t wanted,
                               shk_sample_t sample, double score, shk_error_t *error) {
  if (++measurements->sample_count > MOST_SAMPLES) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d readings", MOST_SAMPLES);
  }
  if (score > HIGHEST_SCORE || (score > 0 && score < LOWEST_SCORE)) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "the %s is beyond belief",
                    wanted.symptom == SHK_SYMPTOM_LATENCY ? "latency" : "bandwidth");
  }
  SHK_TRY(find_pile(measurements, wanted, error));
  shk_pile_t *pile = &measurements->piles[measurements->last_pile];
  shk_sample_t *samples =
      shk_array_reserve(pile->samples, &pile->capacity, pile->count + 1, sizeof sample);
  if (samples == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  sample.score = (float)score;
  pile->samples = samples;
  samples[pile->count++] = sample;
  return SHK_OK;
}

static shk_status_t add_minimum(shk_pile_t *pile, uint32_t label, double minimum_ns,
                                shk_error_t *error) {
  float *quickest = shk_array_reserve(pile->quickest, &pile->quickest_capacity, (size_t)label + 1,
                                      sizeof *quickest);
  if (quickest == NULL) {
    return SHK_FAIL_NO_MEMORY(error);
  }
  pile->quickest = quickest;
  while (pile->quickest_count <= label) {
    quickest[pile->quickest_count++] = 0;
  }
  if (quickest[label] == 0 || minimum_ns < quickest[label]) {
    quickest[label] = (float)minimum_ns;
  }
  return SHK_OK;
}

shk_status_t shk_measurements_add(shk_measurements_t *measurements, shk_roll_t *roll,
                                  const shk_pair_row_t *row, bool paced, shk_error_t *error) {
  uint32_t from = 0;
  uint32_t to = 0;
  shk_pile_t pile = {.bytes = UINT64_MAX};
  SHK_TRY(shk_roll_add(roll, row->source, &from, error));
  SHK_TRY(shk_roll_add(roll, row->destination, &to, error));
  SHK_TRY(add_rail(measurements, row->rail, &pile.rail, error));
  const shk_sample_t sample = {.from = (uint16_t)from, .to = (uint16_t)to};
  if (strcmp(row->status, "ok") != 0) {
    pile.symptom =
        strcmp(row->status, "corrupt") == 0 ? SHK_SYMPTOM_CORRUPT : SHK_SYMPTOM_UNREACHABLE;
    return add_sample(measurements, pile, sample, 0, error);
  }
  pile.bytes = row->has_bytes && !paced ? row->bytes : UINT64_MAX;
  if (row->latency_ns > 0) {
    pile.symptom = SHK_SYMPTOM_LATENCY;
    SHK_TRY(add_sample(measurements, pile, sample, 1e9 / row->latency_ns, error));
  }
  if (row->minimum_ns > 0 && row->minimum_ns <= row->latency_ns) {
    shk_pile_t *latencies = &measurements->piles[measurements->last_pile];
    SHK_TRY(add_minimum(latencies, from, row->minimum_ns, error));
    SHK_TRY(add_minimum(latencies, to, row->minimum_ns, error));
  }
  if (row->bytes_per_second > 0) {
    pile.symptom = SHK_SYMPTOM_BANDWIDTH;
    SHK_TRY(add_sample(measurements, pile, sample, row->bytes_per_second, error));
  }
  return SHK_OK;
}

void shk_measurements_free(shk_measurements_t *measurements) {
  for (size_t i = 0; i < measurements->pile_count; i++) {
    free(measurements->piles[i].samples);
    free(measurements->piles[i].quickest);
  }
  free(measurements->piles);
  shk_nameset_free(&measurements->rails);
  *measurements = (shk_measurements_t){0};
}
