/* The syntax of Slurm's configuration files: Key=value words, comments, continued lines, Include.
 */
#ifndef CORE_CONFIG_SLURM_CONF_H
#define CORE_CONFIG_SLURM_CONF_H

#include "core/config/topology.h"

SHK_BEGIN_DECLS

/* `line` is whole, has no comment, is not blank, and may be changed. */
typedef shk_status_t shk_slurm_visit_fn(void *context, char *line, const char *file, size_t number,
                                        shk_error_t *error);

/* Visits the lines of the file and of those that it includes. An error gets its file and line. */
shk_status_t shk_slurm_conf_visit(shk_textfile_t *file, shk_topology_open_fn *open_file,
                                  shk_slurm_visit_fn *visit, void *context, shk_error_t *error);

bool shk_slurm_conf_is_include(const char *line);

/* Cuts off the next Key=value. *key is NULL after the last. */
shk_status_t shk_slurm_conf_take_pair(char **cursor, const char **key, char **value,
                                      shk_error_t *error);

SHK_END_DECLS

#endif
