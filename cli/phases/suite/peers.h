/* A node beside the others of a suite. */
#ifndef CLI_PHASES_SUITE_PEERS_H
#define CLI_PHASES_SUITE_PEERS_H

#include "cli/phases/suite/ledger.h"

SHK_BEGIN_DECLS

/* For a node that failed the test: whether nodes with its model of accelerator passed, and too
 * steadily for its failures to be chance. */
bool shk_suite_peers_accuse(const shk_ledger_t *ledger, uint32_t test, uint32_t node);

/* Names the nodes that have fewer accelerators than most of their kind, or than are expected. */
void shk_suite_judge_accelerators(const shk_ledger_t *ledger);

SHK_END_DECLS

#endif
