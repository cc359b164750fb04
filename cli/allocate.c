#include "cli/allocate.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/exit_status.h"

void shk_exit_out_of_memory(void) {
  shk_console_error("out of memory");
  _exit(SHK_EXIT_INCOMPLETE);
}

void *shk_allocate(size_t count, size_t size) {
  void *memory = calloc(SHK_MAX(count, 1U), size);
  shk_require_memory(memory != NULL);
  return memory;
}
