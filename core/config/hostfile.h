/* Host files of Open MPI, Hydra, PBS and LSF. docs/options.md has the rules.
 *
 * Each function gives at least one host, in the order of first mention. The caller destroys *out,
 * which is NULL after a failure. Slot counts are checked and then dropped. */
#ifndef CORE_CONFIG_HOSTFILE_H
#define CORE_CONFIG_HOSTFILE_H

#include "core/config/hostlist.h"
#include "core/config/textfile.h"

SHK_BEGIN_DECLS

enum {
  SHK_MAX_HOSTFILE_BYTES = 64 << 20,
  SHK_MAX_HOSTFILE_NAMES = 1 << 22, /* with repeats: PBS names a host once for each core */
  SHK_MAX_SLOTS = 1 << 20,
};

/* The error names the file, and the line if there is one. */
shk_status_t shk_hostfile_read(const char *path, shk_hostlist_t **out, shk_error_t *error);

/* Takes all the lines of a file that is already read. */
shk_status_t shk_hostfile_parse(shk_textfile_t *file, shk_hostlist_t **out, shk_error_t *error);

/* The value of LSB_MCPU_HOSTS: "hostA 4 hostB 2". A host may come again with another count. */
shk_status_t shk_hostfile_parse_lsf(const char *text, shk_hostlist_t **out, shk_error_t *error);

SHK_END_DECLS

#endif
