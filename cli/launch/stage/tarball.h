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
} shk_tarball_t;

/* Runs tar and gzip. A failure leaves nothing to free, and freeing it is harmless. */
shk_status_t shk_tarball_pack(shk_tarball_t *tarball, shk_error_t *error);
void shk_tarball_free(shk_tarball_t *tarball);

SHK_END_DECLS

#endif
