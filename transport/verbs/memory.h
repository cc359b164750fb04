/* Memory that a NIC may read and write. */
#ifndef TRANSPORT_VERBS_MEMORY_H
#define TRANSPORT_VERBS_MEMORY_H

#include "transport/backend.h"
#include "transport/verbs/nic.h"

SHK_BEGIN_DECLS

/* For peers to write into. SHK_ERR_UNAVAILABLE if it is a GPU's, and the NIC cannot reach it. */
shk_status_t shk_verbs_register(const shk_verbs_nic_t *nic, const shk_buffer_t *buffer,
                                struct ibv_mr **out, shk_error_t *error);

/* New host memory for the transport's own messages. The region's `addr` is its start. */
shk_status_t shk_verbs_slots_create(const shk_verbs_nic_t *nic, size_t size, struct ibv_mr **out,
                                    shk_error_t *error);

/* Accepts NULL. */
void shk_verbs_slots_destroy(const shk_verbs_nic_t *nic, struct ibv_mr *slots);

SHK_END_DECLS

#endif
