/* Where the coordinator listens, and at which addresses its ranks look for it. */
#ifndef CLI_COORDINATOR_CONTROL_PORT_H
#define CLI_COORDINATOR_CONTROL_PORT_H

#include "cli/launch/placement.h"
#include "transport/control/contact.h"

SHK_BEGIN_DECLS

/* Whether every rank is given the coordinator's address, by SHAKEDOWN_COORDINATOR or
 * HCCL_COMM_ID. */
bool shk_control_is_by_hand(const shk_placement_t *placement);

/* Reads that address, and the token. */
shk_status_t shk_control_read_by_hand(const shk_where_t *where, shk_contact_t *contact,
                                      shk_error_t *error);

/* Sets the contact's hosts and port, which is 0 for any. Opens nothing. */
shk_status_t shk_control_locate(const shk_settings_t *settings, const shk_placement_t *placement,
                                shk_contact_t *contact, shk_error_t *error);

/* How many file descriptors the coordinator needs for the launcher processes. */
uint32_t shk_control_launcher_files(const shk_settings_t *settings,
                                    const shk_placement_t *placement);

SHK_END_DECLS

#endif
