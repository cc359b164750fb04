/* Compares a node with the other nodes of a suite. */
#ifndef CLI_CHECKS_SUITE_PEERS_H
#define CLI_CHECKS_SUITE_PEERS_H

#include "cli/checks/suite/results.h"

SHK_BEGIN_DECLS

/* For a node that failed the test: whether nodes with the same accelerator model passed it so
 * reliably that chance does not explain the failures. */
bool shk_suite_fails_unlike_peers(const shk_suite_results_t *results, uint32_t test, uint32_t node);

/* Names the nodes that have fewer accelerators than most of their kind, or than are expected. */
void shk_suite_judge_accelerators(const shk_suite_results_t *results);

SHK_END_DECLS

#endif
