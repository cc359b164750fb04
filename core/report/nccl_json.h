/* The file of nccl-tests' -J, without its copy of the environment. */
#ifndef CORE_REPORT_NCCL_JSON_H
#define CORE_REPORT_NCCL_JSON_H

#include <limits.h>

#include "core/report/nccl_log.h"

SHK_BEGIN_DECLS

/* Start from {0}, and free the pool. */
typedef struct {
  shk_pool_t pool;
  shk_value_t root;
  shk_value_t config;
  shk_value_t devices;
  shk_value_t results;
} shk_nccl_document_t;

/* `arguments` are the command line's words. */
void shk_nccl_json_begin(shk_nccl_document_t *document, const shk_nccl_setup_t *setup,
                         const shk_texts_t *arguments);
void shk_nccl_json_add_rank(shk_nccl_document_t *document, const shk_nccl_rank_t *rank);
void shk_nccl_json_add_row(shk_nccl_document_t *document, const shk_coll_row_t *row);

/* `failure` is why the run was cut short, or NULL. */
void shk_nccl_json_end(shk_nccl_document_t *document, const shk_nccl_totals_t *totals,
                       const char *failure);

/* As in nccl-tests, the file gets the first free `name` of PATH, PATH.0, PATH.1... */
shk_status_t shk_nccl_json_save(const shk_nccl_document_t *document, const char *path,
                                char name[PATH_MAX], shk_error_t *error);

SHK_END_DECLS

#endif
