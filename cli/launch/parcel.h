/* This program and its bundled libraries, as a .tar.gz in memory. */
#ifndef CLI_LAUNCH_PARCEL_H
#define CLI_LAUNCH_PARCEL_H

#include "cli/launch/process.h"

SHK_BEGIN_DECLS

typedef struct {
  char *bytes;
  size_t size;
  char program[SHK_PATH_SIZE]; /* its path inside, as "bin/shakedown" */
} shk_parcel_t;

/* Runs tar and gzip. A failure leaves nothing to free, and freeing it is harmless. */
shk_status_t shk_parcel_pack(shk_parcel_t *parcel, shk_error_t *error);
void shk_parcel_free(shk_parcel_t *parcel);

SHK_END_DECLS

#endif
