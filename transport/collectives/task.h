/* What the algorithms are written in: transfers between the ranks of a group. */
#ifndef TRANSPORT_COLLECTIVES_TASK_H
#define TRANSPORT_COLLECTIVES_TASK_H

#include "core/data/kernels.h"
#include "transport/collectives/communicator.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_communicator_t base;
  shk_endpoint_t *endpoint;
  shk_peer_t *peers;
  uint32_t first_step;
  shk_region_t scratch; /* SHK_COMMUNICATOR_BYTES */
  bool failed;
} shk_team_t;

/* One call in progress. */
typedef struct {
  shk_team_t *team;
  const shk_call_t *call;
  shk_region_t input;
  shk_region_t output;
  uint32_t rank;
  uint32_t ranks;
  size_t block; /* bytes */
  shk_error_t *error;
} shk_job_t;

/* Bytes on their way to or from a rank. With a size of 0 it is no message at all, on both sides.
 * Messages between two ranks match in the order in which they were started. */
typedef struct {
  uint32_t rank;
  shk_region_t region;
  size_t size;
  shk_request_t *request;
} shk_message_t;

/* A failure names the other rank, in the error and in the communicator. */
shk_status_t shk_job_start_send(const shk_job_t *job, shk_message_t *message);
shk_status_t shk_job_start_receive(const shk_job_t *job, shk_message_t *message);
shk_status_t shk_job_finish_send(const shk_job_t *job, shk_message_t *message);
shk_status_t shk_job_finish_receive(const shk_job_t *job, shk_message_t *message);

/* These start and finish. */
shk_status_t shk_job_exchange(const shk_job_t *job, shk_message_t out, shk_message_t in);
shk_status_t shk_job_send(const shk_job_t *job, uint32_t to, shk_region_t region, size_t size);
shk_status_t shk_job_receive(const shk_job_t *job, uint32_t from, shk_region_t region, size_t size);

void shk_job_combine(const shk_job_t *job, void *out, const void *left, const void *right,
                     size_t size);

/* Turns the combination of all ranks' data into the result. */
void shk_job_conclude(const shk_job_t *job, void *data, size_t size);

/* Does nothing if the two are the same place. */
void shk_region_copy(shk_region_t to, shk_region_t from, size_t size);

static inline shk_message_t shk_message(uint32_t rank, shk_region_t region, size_t size) {
  const shk_message_t message = {rank, region, size, NULL};
  return message;
}

/* The rank so many places further round the ring, or so many places back. */
static inline uint32_t shk_job_after(const shk_job_t *job, uint64_t places) {
  return (uint32_t)((job->rank + places) % job->ranks);
}

static inline uint32_t shk_job_before(const shk_job_t *job, uint64_t places) {
  return shk_job_after(job, job->ranks - (places % job->ranks));
}

SHK_END_DECLS

#endif
