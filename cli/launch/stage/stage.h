/* --stage: a copy of the package on each host, at one path, for as long as the run lasts. */
#ifndef CLI_LAUNCH_STAGE_STAGE_H
#define CLI_LAUNCH_STAGE_STAGE_H

#include "cli/launch/stage/upload.h"

SHK_BEGIN_DECLS

typedef struct shk_stage shk_stage_t;

/* Packs the tarball, and chooses a folder under $TMPDIR. The placement's launcher must be "ssh" or
 * "srun", and the placement must outlive the stage. A host is given up after `timeout_ns` without
 * progress. SIGPIPE must be ignored. Any failure sets *out to NULL. */
shk_status_t shk_stage_open(const shk_placement_t *placement, int64_t timeout_ns, shk_stage_t **out,
                            shk_error_t *error);

/* Call repeatedly: each call copies a little, to a bounded number of hosts. Returns how many hosts
 * have neither finished nor failed. */
uint32_t shk_stage_advance(shk_stage_t *stage);

/* What became of a host of the placement. */
const shk_staged_copy_t *shk_stage_copy(const shk_stage_t *stage, uint32_t host);

/* The program's path on the hosts. */
const char *shk_stage_program(const shk_stage_t *stage);

/* Has the copies removed, and waits a few seconds for that. Accepts NULL. */
void shk_stage_close(shk_stage_t *stage);

SHK_END_DECLS

#endif
