/* The child of the runner's tests. */
#include "gpu/runner/runner.h"

int main(void) {
  return shk_device_worker_main();
}
