/* A test's own result.json and report.html, beside its logs. */
#ifndef CLI_PHASES_SUITE_PAGES_H
#define CLI_PHASES_SUITE_PAGES_H

#include "cli/phases/suite/ledger.h"

SHK_BEGIN_DECLS

/* For a test that is closed on every node. Does nothing if the run saves no results. */
void shk_suite_save_pages(const shk_ledger_t *ledger, uint32_t test);

SHK_END_DECLS

#endif
