/* The libfabric back end: reliable datagram endpoints with tagged messages, one for each rail. */
#ifndef TRANSPORT_FABRIC_FABRIC_H
#define TRANSPORT_FABRIC_FABRIC_H

#include "transport/backend.h"

extern const shk_backend_t shk_fabric_backend;

#endif
