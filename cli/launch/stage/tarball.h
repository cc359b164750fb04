/* This program and its bundled libraries, as a .tar.gz in memory. */
#ifndef CLI_LAUNCH_STAGE_TARBALL_H
#define CLI_LAUNCH_STAGE_TARBALL_H

#include <limits.h>

#include "core/base/status.h"

SHK_BEGIN_DECLS

typedef struct {
  char *bytes;
  size_t size;
  char program[PATH_MAX]; /* its path inside, as "bin/shakedown" */
} shk_cargo_t;

/* Runs tar and gzip. A failure leaves nothing to free, and freeing it is harmless. */
shk_status_t shk_cargo_pack(shk_cargo_t *cargo, shk_error_t *error);
void shk_cargo_free(shk_cargo_t *cargo);

SHK_END_DECLS

#endif
