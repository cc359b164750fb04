/* The host list of --print. */
#ifndef CLI_COORDINATOR_PRINT_HOSTS_H
#define CLI_COORDINATOR_PRINT_HOSTS_H

#include "cli/settings/settings.h"
#include "core/model/result.h"

SHK_BEGIN_DECLS

/* Appends the nodes that are in that state. Scripts hand the list to the scheduler, which may call
 * "n1" a node that calls itself "n1.lab". So each is spelled as in the first of --hosts, the
 * scheduler's allocation and the topology that has it. */
void shk_print_hosts(const shk_settings_t *settings, const shk_result_t *result,
                     shk_host_state_t state, shk_text_t *out);

SHK_END_DECLS

#endif
