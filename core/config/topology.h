/* Which switch each host is attached to: from Slurm's topology.conf or .yaml, the output of
 * ibnetdiscover, or a CSV of host, rail and switch. docs/topology.md has the formats. */
#ifndef CORE_CONFIG_TOPOLOGY_H
#define CORE_CONFIG_TOPOLOGY_H

#include "core/config/hostlist.h"
#include "core/config/switches.h"
#include "core/config/textfile.h"

SHK_BEGIN_DECLS

typedef struct shk_topology shk_topology_t;

/* As shk_textfile_read(). */
typedef shk_status_t shk_topology_open_fn(const char *path, size_t most_bytes, shk_textfile_t *file,
                                          shk_error_t *error);

/* Detects the format from the content. The file and those that it includes come from `open_file`.
 * An error names the file and the line, and leaves *out NULL. */
shk_status_t shk_topology_read(shk_topology_open_fn *open_file, const char *path,
                               shk_topology_t **out, shk_error_t *error);

/* Accepts NULL. */
void shk_topology_destroy(shk_topology_t *topology);

/* The switches over those hosts on that rail; a `rail` of NULL, "", "mpi" or "nccl" is each host's
 * first. Names match with or without their domain. A host is below one switch of level 0, or none
 * if it is unplaced. A higher switch is left out if all its hosts are also below another that is no
 * higher. A NULL topology has no switches. After a failure there is nothing to free. */
shk_status_t shk_topology_switches(const shk_topology_t *topology, const shk_hostlist_t *hosts,
                                   const char *rail, shk_switches_t *out, shk_error_t *error);
void shk_switches_free(shk_switches_t *switches);

/* All the hosts in the file; NULL for a NULL topology. */
const shk_hostlist_t *shk_topology_hosts(const shk_topology_t *topology);

/* Adds to `unplaced` the hosts that the topology lacks on that rail, or matches ambiguously. */
shk_status_t shk_topology_unplaced(const shk_topology_t *topology, const shk_hostlist_t *hosts,
                                   const char *rail, shk_hostlist_t *unplaced, shk_error_t *error);

SHK_END_DECLS

#endif
