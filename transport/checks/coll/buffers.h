/* One rank's buffers for a request: their layout, their inputs and their verification. */
#ifndef TRANSPORT_CHECKS_COLL_BUFFERS_H
#define TRANSPORT_CHECKS_COLL_BUFFERS_H

#include "transport/checks/coll/request.h"
#include "transport/collectives/communicator.h"

SHK_BEGIN_DECLS

/* Of one set, in bytes. */
typedef struct {
  size_t input_offset;
  size_t input_size;
  size_t output_offset;
  size_t output_size;
  size_t size;
} shk_coll_layout_t;

typedef struct {
  shk_communicator_t *communicator;
  const shk_coll_request_t *request;
  shk_coll_layout_t layout;
  shk_region_t memory; /* all the sets, one after another */
} shk_coll_buffers_t;

shk_coll_layout_t shk_coll_layout(const shk_call_t *call, uint32_t rank, uint32_t ranks);

shk_region_t shk_coll_input(const shk_coll_buffers_t *buffers, uint32_t set);
shk_region_t shk_coll_output(const shk_coll_buffers_t *buffers, uint32_t set);

/* Writes an iteration's input, and wipes the output. */
shk_status_t shk_coll_prepare(const shk_coll_buffers_t *buffers, uint32_t set, uint32_t iteration,
                              shk_error_t *error);

/* Adds what it finds to the result. Both fail only if a GPU does, or the wait policy says to
 * stop. */
shk_status_t shk_coll_verify(const shk_coll_buffers_t *buffers, uint32_t set, uint32_t iteration,
                             shk_coll_result_t *result, shk_error_t *error);

/* Long work calls this now and then, to show that the rank is alive. */
shk_status_t shk_coll_keep_going(const shk_communicator_t *communicator, shk_error_t *error);

SHK_END_DECLS

#endif
