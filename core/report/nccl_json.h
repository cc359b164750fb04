/* The file of nccl-tests' -J, without its copy of the environment. A document that lacked memory
 * is NULL, which each function accepts. */
#ifndef CORE_REPORT_NCCL_JSON_H
#define CORE_REPORT_NCCL_JSON_H

#include "core/report/nccl_log.h"

SHK_BEGIN_DECLS

/* `arguments` is an array of the command line's words, or NULL. */
json_t *shk_nccl_json_begin(const shk_nccl_setup_t *setup, json_t *arguments);
void shk_nccl_json_add_rank(json_t *document, const shk_nccl_rank_t *rank);
void shk_nccl_json_add_row(json_t *document, const shk_coll_row_t *row);

/* `failure` is why the run was cut short, or NULL. */
void shk_nccl_json_end(json_t *document, const shk_nccl_totals_t *totals, const char *failure);

/* Keeps a file that is there, and then writes PATH.0, PATH.1... */
shk_status_t shk_nccl_json_save(const json_t *document, const char *path, shk_error_t *error);

SHK_END_DECLS

#endif
