/* What the network's files share. */
#ifndef CLI_COORDINATOR_NETWORK_PARTS_H
#define CLI_COORDINATOR_NETWORK_PARTS_H

#include "cli/coordinator/network/network.h"

SHK_BEGIN_DECLS

/* Call once the ranks have opened the transport. SHK_ERR_UNAVAILABLE if no rail joins two hosts. */
shk_status_t shk_network_choose_rails(shk_run_t *run, shk_check_t *check, shk_error_t *error);

/* Takes in the rails of a rank that has opened the transport. */
void shk_network_note_rails(shk_run_t *run, uint32_t rank, const shk_transport_info_t *info);

/* Adds the `ports` of a rank's reply to a match, which it makes if that is NULL. */
void shk_network_note_ports(shk_run_t *run, uint32_t rank, const shk_transport_info_t *info,
                            shk_rail_match_t **match);

/* Whether the rank is alive, and has a working NIC on the rail. `matched` is an index into the
 * network's `match`. */
bool shk_network_has_rail(const shk_run_t *run, uint32_t rank, uint32_t matched);

/* The same, its address is its own, and the GPU that it would send from is not busy. */
bool shk_network_can_use_rail(const shk_run_t *run, uint32_t rank, uint32_t matched);

/* Reports the hosts that share an address, and fills in the network's list of them. */
void shk_network_find_duplicate_addresses(shk_run_t *run);

/* Reports ports that are down, and judges --expect rails. `lacked` has, for each host, the number
 * of NICs that it has been blamed for lacking. */
void shk_network_judge_ports(shk_run_t *run, shk_check_t *check, const uint32_t *lacked);

/* As in "libfabric 2.1, verbs with device memory". */
void shk_network_describe(const shk_transport_info_t *info, char *text, size_t size);

/* Records the transport in the result, as a row and in words. */
void shk_network_record(shk_run_t *run);

/* Has each rank find out, before it opens the transport, which of its GPUs are in use. */
void shk_network_find_busy(shk_run_t *run);
void shk_network_note_busy(shk_run_t *run, uint32_t rank, const shk_transport_info_t *info);

SHK_END_DECLS

#endif
