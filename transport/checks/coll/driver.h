/* Warms up, times and verifies one collective at one size, on any back end. */
#ifndef TRANSPORT_CHECKS_COLL_DRIVER_H
#define TRANSPORT_CHECKS_COLL_DRIVER_H

#include "transport/checks/coll/request.h"
#include "transport/collectives/communicator.h"

SHK_BEGIN_DECLS

/* Receives the last check's input before the operation, and its output after. */
typedef struct {
  void (*look)(void *context, bool is_output, const void *elements, size_t count);
  void *context;
} shk_coll_observer_t;

/* The bytes that a valid request takes on a rank, its communicator's included. No rank takes more
 * than the root, but for one that has more routes. */
uint64_t shk_coll_memory(const shk_coll_request_t *request, uint32_t rank, uint32_t ranks);

/* Every rank of the group calls this together. Wrong data is no failure: it is in the result, which
 * also holds what was found before a failure. The observer may be NULL. */
shk_status_t shk_coll_measure(shk_communicator_t *communicator, const shk_coll_request_t *request,
                              const shk_coll_observer_t *observer, shk_coll_result_t *result,
                              shk_error_t *error);

SHK_END_DECLS

#endif
