/* A bug that shows only across two files. The gate fails unless it finds it. */
#include "zero.h"

int planted_share(int total) {
  return total / planted_zero();
}
