/* Reads a result.json back into a result. Its findings were confirmed by the run, and are kept as
 * they are. */
#ifndef CORE_IMPORT_SAVED_RESULT_H
#define CORE_IMPORT_SAVED_RESULT_H

#include "core/import/host_table.h"

SHK_BEGIN_DECLS

/* Checks its schema, and adds its hosts to the table. The error names the file. */
shk_status_t shk_saved_result_add_hosts(const char *name, const json_t *saved,
                                        shk_host_table_t *host_table, shk_error_t *error);

/* Set the first two fields, after shk_host_table_resolve(). */
typedef struct {
  const shk_host_table_t *host_table;
  shk_result_t *result;
  shk_nameset_t checks; /* those that were merged so far; the caller frees it */
  json_t *file;         /* the current file's name, if there are several; else NULL */
} shk_merger_t;

/* Adds the saved checks, findings and notes that the result does not have yet. sections.h merges
 * the rest. */
shk_status_t shk_saved_result_merge(shk_merger_t *merger, const char *name, const json_t *saved,
                                    shk_error_t *error);

SHK_END_DECLS

#endif
