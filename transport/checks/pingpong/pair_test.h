/* One pair test: the peer, the buffer and the protocol that the latency and bandwidth measurements
 * share. One rank decides on each batch of messages, and announces it in a header. */
#ifndef TRANSPORT_CHECKS_PINGPONG_PAIR_TEST_H
#define TRANSPORT_CHECKS_PINGPONG_PAIR_TEST_H

#include "transport/checks/pingpong/pingpong.h"

SHK_BEGIN_DECLS

enum { SHK_BATCH_HEADER_AREA = 4096 }; /* the start of the buffer; payloads have the rest */

typedef struct {
  shk_endpoint_t *endpoint;
  shk_buffer_t *buffer;
  size_t payload_capacity;
  shk_peer_t peer;
  uint32_t path; /* by which payloads are to arrive */
  shk_wait_policy_t wait_policy;
  const shk_pingpong_request_t *request;
  shk_pingpong_result_t *result;
  shk_error_t *error;
  uint64_t header_count; /* headers sent and received; equal on both ranks */
} shk_pair_test_t;

/* Announces `count` messages of `bytes` each. A count of 0 ends the measurement. */
typedef struct {
  uint32_t bytes;
  uint32_t count;
} shk_batch_header_t;

shk_status_t shk_pair_test_send_header(shk_pair_test_t *test, shk_batch_header_t header);
shk_status_t shk_pair_test_receive_header(shk_pair_test_t *test, shk_batch_header_t *header);

/* An empty header, to synchronise the two ranks. */
shk_status_t shk_pair_test_signal(shk_pair_test_t *test);
shk_status_t shk_pair_test_await_signal(shk_pair_test_t *test);

/* `count` messages of `bytes` each, `stride` apart from `offset` in the payload area. */
typedef struct {
  size_t offset;
  size_t stride;
  uint32_t bytes;
  uint32_t count;
  uint64_t header; /* the test's `header_count` for this batch; it varies the payloads */
} shk_slots_t;

/* Both are for outside the timing, and fail only if a GPU does. */
shk_status_t shk_pair_test_fill(const shk_pair_test_t *test, const shk_slots_t *slots);
shk_status_t shk_pair_test_check(shk_pair_test_t *test, const shk_slots_t *slots);

shk_status_t shk_pair_test_send(shk_pair_test_t *test, const shk_slots_t *slots, uint32_t slot,
                                shk_request_t **out);
shk_status_t shk_pair_test_receive(shk_pair_test_t *test, const shk_slots_t *slots, uint32_t slot,
                                   shk_request_t **out);

/* Posts receives into the `count` slots listed in `which`, and signals that sending may begin. */
shk_status_t shk_pair_test_start_receives(shk_pair_test_t *test, const shk_slots_t *slots,
                                          const uint32_t *which, uint32_t count,
                                          shk_request_t **requests);
shk_status_t shk_pair_test_wait(shk_pair_test_t *test, shk_request_t **request);

SHK_END_DECLS

#endif
