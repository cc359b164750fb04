#include <stdlib.h>

#include "gpu/runner/runner.h"

shk_device_result_t *shk_device_results_find(const shk_device_results_t *results, uint32_t device,
                                             shk_device_check_t check) {
  for (size_t i = 0; i < results->count; i++) {
    if (results->results[i].device == device && results->results[i].check == check) {
      return &results->results[i];
    }
  }
  return NULL;
}

void shk_device_results_free(shk_device_results_t *results) {
  free(results->results);
  *results = (shk_device_results_t){0};
}

void shk_device_results_codec(shk_wire_t *wire, void *message) {
  shk_device_results_t *results = message;
  uint32_t count = (uint32_t)results->count;
  shk_wire_bounded(wire, &count, SHK_MAX_DEVICES * SHK_DEVICE_CHECK_COUNT);
  if (wire->input != NULL) {
    results->results = calloc((size_t)count + 1, sizeof(*results->results));
    results->count = results->results != NULL ? count : 0;
    wire->failed = wire->failed || results->results == NULL;
  }
  for (size_t i = 0; i < results->count; i++) {
    shk_device_result_codec(wire, &results->results[i]);
  }
}
