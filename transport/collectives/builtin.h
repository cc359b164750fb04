/* The back end that runs our own algorithms over an endpoint's sends and receives. */
#ifndef TRANSPORT_COLLECTIVES_BUILTIN_H
#define TRANSPORT_COLLECTIVES_BUILTIN_H

#include "transport/collectives/communicator.h"

SHK_BEGIN_DECLS

/* Sends nothing, so it does not wait for the other ranks. */
shk_communicator_create_fn shk_builtin_communicator_create;

SHK_END_DECLS

#endif
