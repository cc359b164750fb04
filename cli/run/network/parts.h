/* What the network's files share. */
#ifndef CLI_RUN_NETWORK_PARTS_H
#define CLI_RUN_NETWORK_PARTS_H

#include "cli/run/network/network.h"

SHK_BEGIN_DECLS

/* Fills in the run's empty network: its rails, or else its failure. */
void shk_network_open(shk_run_t *run, shk_check_t *check);

/* Once the ranks have opened it. SHK_ERR_UNAVAILABLE if no rail joins two hosts. */
shk_status_t shk_network_choose_rails(shk_run_t *run, shk_error_t *error);

/* As in "libfabric 2.1, verbs with device memory". */
void shk_network_describe(const shk_transport_info_t *info, char *text, size_t size);

/* Sets the result's carrier and its "transport" section. */
void shk_network_record(shk_run_t *run);

/* Has each rank find out, before it opens the transport, which of its GPUs are in use. */
void shk_network_find_busy(shk_run_t *run);
void shk_network_note_busy(shk_run_t *run, uint32_t rank, const shk_transport_info_t *info);

SHK_END_DECLS

#endif
