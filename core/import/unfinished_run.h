/* A run that was killed, is still going, or could not save all its files. */
#ifndef CORE_IMPORT_UNFINISHED_RUN_H
#define CORE_IMPORT_UNFINISHED_RUN_H

#include "core/import/import.h"

SHK_BEGIN_DECLS

typedef struct {
  const char *folder;
  const char *pairs; /* the path of its pairs.csv, or "" */
  size_t
      first_result; /* the importer's results from here on are what it saved; there may be none */
  bool has_verdict; /* it had judged all its pairs, whatever rails those results have */
  bool has_failed;  /* and could not save why */
} shk_unfinished_run_t;

/* Keeps the result from passing, and has those pairs judged that the run did not get to judge. */
shk_status_t shk_unfinished_run_add(shk_import_t *importer, const shk_unfinished_run_t *run,
                                    shk_error_t *error);

/* A part of its pairs does not make a host healthy. Call it before saved results are merged. */
void shk_unfinished_runs_mark_hosts(const shk_import_t *importer, shk_result_t *result);

SHK_END_DECLS

#endif
