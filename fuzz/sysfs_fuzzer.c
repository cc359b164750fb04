/* The text of files in /sys and /proc, and of /etc/nccl.conf. */
#include <string.h>

#include "fuzz/support/fuzz.h"
#include "gpu/node/sysfs.h"
#include "transport/nccl_conf.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = strndup((const char *)data, size);
  FUZZ_REQUIRE(text != NULL);
  uint64_t value = 0;
  const char *rest = shk_sysfs_parse_number(text, &value);
  FUZZ_REQUIRE(rest == NULL || (rest > text && rest <= text + strlen(text)));
  if (shk_sysfs_parse_generation(text, &value)) {
    FUZZ_REQUIRE(value >= 1 && value <= 7 && strstr(text, " GT/s") != NULL);
  }
  if (shk_sysfs_parse_rate(text, &value)) {
    FUZZ_REQUIRE(value % 100 == 0 && strstr(text, " Gb/sec") != NULL);
  }
  if (shk_sysfs_parse_field(text, "MemTotal", &value)) {
    FUZZ_REQUIRE(strstr(text, "MemTotal") != NULL);
  }
  free(text);
  shk_textfile_t file;
  shk_error_t error;
  if (shk_textfile_from_bytes("nccl.conf", data, size, &file, &error) == SHK_OK) {
    const char *found = shk_nccl_conf_find(&file, "NCCL_IB_TC");
    FUZZ_REQUIRE(found == NULL || (found[-1] == '=' && strchr(found, '\n') == NULL));
    shk_textfile_free(&file);
  }
  return 0;
}
