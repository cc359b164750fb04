/* Visible-device masks, a variable on each line: no device is ever handed out twice. */
#include <string.h>

#include "cli/checks/suite/runner/visible_devices.h"
#include "fuzz/support/fuzz.h"

enum { VARIABLES = 4, DEVICES = 8 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = strndup((const char *)data, size);
  FUZZ_REQUIRE(text != NULL);
  char *rest = text;
  const char *env[VARIABLES + 1] = {NULL};
  for (size_t i = 0; i < VARIABLES; i++) {
    env[i] = strsep(&rest, "\n");
  }
  shk_accelerators_t found = {.count = DEVICES};
  for (uint32_t i = 0; i < DEVICES; i++) {
    shk_format(found.names[i], sizeof found.names[i], "%u", i);
  }
  const shk_mask_variables_t masking = {"HIP", "CUDA", "ROCR", "BOX", size % 2 == 1};
  shk_mask_apply(&masking, env, &found);
  FUZZ_REQUIRE(found.count <= SHK_MAX_ACCELERATORS);
  FUZZ_REQUIRE(found.masks[0] != '\0' || found.count == DEVICES);
  for (uint32_t i = 0; i < found.count; i++) {
    FUZZ_REQUIRE(found.names[i][0] != '\0' && strchr(found.names[i], ',') == NULL);
    for (uint32_t k = 0; k < i; k++) {
      FUZZ_REQUIRE(strcmp(found.names[i], found.names[k]) != 0);
    }
  }
  free(text);
  return 0;
}
