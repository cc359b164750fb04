/* Dereferences a NULL that another file returned. The gate fails unless it finds that. */
#include "null.h"

int planted_value(void) {
  return *planted_null();
}
