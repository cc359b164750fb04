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
