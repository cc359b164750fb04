#include "zero.h"

int planted_zero(void) {
  return 0;
}
