#include "transport/collectives/task.h"

#include <string.h>

/* A longer copy would leave the cache before anything read it. */
enum { LONGEST_CACHED_COPY = 4 << 20 };

static shk_transfer_t transfer_of(const shk_team_t *team, const shk_message_t *message,
                                  uint32_t sender) {
  const uint64_t tag = ((uint64_t)team->first_step * SHK_TAGS_PER_STEP) + sender;
  const uint8_t *start = shk_buffer_data(message->region.buffer);
  return (shk_transfer_t){.peer = team->peers[message->rank],
                          .tag = tag & ((UINT64_C(1) << SHK_TAG_BITS) - 1),
                          .buffer = message->region.buffer,
                          .offset = (size_t)(message->region.data - start),
                          .length = message->size};
}

static shk_status_t attribute(const shk_job_t *job, shk_status_t status, const char *doing,
                              uint32_t rank) {
  if (status != SHK_OK) {
    job->team->failed = true;
    job->team->base.awaited = rank;
    shk_error_prefix(job->error, "%s, %s rank %u of the group",
                     shk_collective_info(job->call->collective)->name, doing, rank);
  }
  return status;
}

shk_status_t shk_job_start_send(const shk_job_t *job, shk_message_t *message) {
  if (message->size == 0) {
    return SHK_OK;
  }
  const shk_team_t *team = job->team;
  const shk_transfer_t transfer = transfer_of(team, message, job->rank);
  const shk_status_t status = shk_endpoint_send(team->endpoint, &transfer, &team->base.patience,
                                                &message->request, job->error);
  return attribute(job, status, "sending to", message->rank);
}

shk_status_t shk_job_start_receive(const shk_job_t *job, shk_message_t *message) {
  if (message->size == 0) {
    return SHK_OK;
  }
  const shk_team_t *team = job->team;
  const shk_transfer_t transfer = transfer_of(team, message, message->rank);
  const shk_status_t status = shk_endpoint_receive(team->endpoint, &transfer, &team->base.patience,
                                                   &message->request, job->error);
  return attribute(job, status, "receiving from", message->rank);
}

static shk_status_t finish(const shk_job_t *job, shk_message_t *message, const char *doing) {
  const shk_team_t *team = job->team;
  const shk_status_t status =
      shk_endpoint_wait(team->endpoint, &message->request, &team->base.patience, job->error);
  return attribute(job, status, doing, message->rank);
}

shk_status_t shk_job_finish_send(const shk_job_t *job, shk_message_t *message) {
  return finish(job, message, "sending to");
}

shk_status_t shk_job_finish_receive(const shk_job_t *job, shk_message_t *message) {
  return finish(job, message, "receiving from");
}

/* The receive is posted while the message is on its way. */
shk_status_t shk_job_exchange(const shk_job_t *job, shk_message_t out, shk_message_t in) {
  SHK_TRY(shk_job_start_send(job, &out));
  SHK_TRY(shk_job_start_receive(job, &in));
  SHK_TRY(shk_job_finish_receive(job, &in));
  return shk_job_finish_send(job, &out);
}

shk_status_t shk_job_send(const shk_job_t *job, uint32_t to, shk_region_t region, size_t size) {
  return shk_job_exchange(job, shk_message(to, region, size), (shk_message_t){0});
}

shk_status_t shk_job_receive(const shk_job_t *job, uint32_t from, shk_region_t region,
                             size_t size) {
  return shk_job_exchange(job, (shk_message_t){0}, shk_message(from, region, size));
}

void shk_job_combine(const shk_job_t *job, void *out, const void *left, const void *right,
                     size_t size) {
  const shk_type_t type = job->call->type;
  shk_kernels()->types[type].combine[job->call->op](out, left, right, size / shk_type_size(type));
}

void shk_job_conclude(const shk_job_t *job, void *data, size_t size) {
  const shk_type_t type = job->call->type;
  if (job->call->op == SHK_OP_AVG) {
    shk_kernels()->types[type].divide(data, size / shk_type_size(type), job->ranks);
  }
}

void shk_region_copy(shk_region_t to, shk_region_t from, size_t size) {
  if (to.data == from.data || size == 0) {
    return;
  }
  if (size > LONGEST_CACHED_COPY) {
    shk_kernels()->stream(to.data, from.data, size);
  } else {
    memcpy(to.data, from.data, size);
  }
}
