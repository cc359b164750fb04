/* The exit statuses that scripts rely on. */
#ifndef CLI_EXIT_STATUS_H
#define CLI_EXIT_STATUS_H

#include "core/base/status.h"

typedef enum {
  SHK_EXIT_PASS = 0,
  SHK_EXIT_FAULT = 1,
  SHK_EXIT_USAGE = 2,
  SHK_EXIT_INCOMPLETE = 3, /* could not finish, and found no fault */
} shk_exit_t;

/* For a failure before anything was tested. */
static inline shk_exit_t shk_exit_for(shk_status_t failure) {
  return failure == SHK_ERR_INVALID ? SHK_EXIT_USAGE : SHK_EXIT_INCOMPLETE;
}

#endif
