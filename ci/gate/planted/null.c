#include "null.h"

#include <stddef.h>

const int *planted_null(void) {
  return NULL;
}
