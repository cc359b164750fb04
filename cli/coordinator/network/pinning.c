/* Whether a rank's limit on locked memory allows what the transport will pin. */
#include <inttypes.h>

#include "cli/coordinator/network/network.h"
#include "core/config/units.h"

#define MIB (UINT64_C(1) << 20U)

bool shk_network_can_pin(const shk_run_t *run, uint32_t rank, uint32_t group_size,
                         uint64_t buffer_bytes, shk_error_t *error) {
  const shk_pinning_t *pinning = &run->network->pinning[rank];
  const uint64_t needed = shk_pinning_needed(pinning, group_size, buffer_bytes);
  if (needed <= pinning->limit) {
    return true;
  }
  const uint64_t mebibytes = (needed / MIB) + 1;
  shk_error_set(error,
                "needs %" PRIu64 " MiB of locked memory (ulimit -l %" PRIu64
                "), and the limit is %s; make it unlimited",
                mebibytes, mebibytes * 1024, shk_size_phrase(pinning->limit).text);
  return false;
}
