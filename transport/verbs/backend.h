/* The transport over libibverbs, for InfiniBand and RoCE. It needs no IPoIB, no librdmacm and no
 * answer from the subnet manager. */
#ifndef TRANSPORT_VERBS_BACKEND_H
#define TRANSPORT_VERBS_BACKEND_H

#include "transport/backend.h"

extern const shk_backend_t shk_verbs_backend;

#endif
