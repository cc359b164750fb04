/* One libfabric endpoint, with a fabric, domain and queues of its own. See backend.h. */
#ifndef TRANSPORT_FABRIC_ENDPOINT_H
#define TRANSPORT_FABRIC_ENDPOINT_H

#include "transport/backend.h"
#include "transport/fabric/loader.h"

/* `library` and `entry` must outlive the endpoint. `may_sleep` costs system calls at every
 * completion. */
shk_status_t shk_fabric_ep_open(const shk_libfabric_t *library, struct fi_info *entry,
                                bool may_sleep, shk_backend_ep_t *out, shk_error_t *error);
bool shk_fabric_ep_close(void *state, shk_buffer_t *buffers, bool abandoned);
shk_status_t shk_fabric_ep_add_peer(void *state, const shk_address_t *address, shk_peer_t *out,
                                    shk_error_t *error);
shk_status_t shk_fabric_ep_register(void *state, shk_buffer_t *buffer, shk_error_t *error);
void shk_fabric_ep_deregister(void *state, shk_buffer_t *buffer);
shk_status_t shk_fabric_ep_post(void *state, shk_fragment_t *fragment, shk_post_t *out,
                                shk_error_t *error);
shk_status_t shk_fabric_ep_poll(void *state, int sleep_ms, shk_completions_t *out,
                                shk_error_t *error);

#endif
