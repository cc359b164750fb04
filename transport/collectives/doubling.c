/* In each step every rank talks to one twice as far away as in the step before. */
#include "transport/collectives/algorithms.h"

static shk_region_t scratch_area(const shk_job_t *job, size_t index) {
  return shk_region_at(job->team->scratch, index * SHK_SMALL_BYTES);
}

/* Ranks past the largest power of two hand their part to a twin below it. */
static shk_status_t reduce_everywhere(const shk_job_t *job, shk_region_t total, size_t size) {
  uint32_t core = 1;
  while (core * 2 <= job->ranks) {
    core *= 2;
  }
  if (job->rank >= core) {
    SHK_TRY(shk_job_send(job, job->rank - core, job->input, size));
    return shk_job_receive(job, job->rank - core, total, size);
  }
  const shk_region_t arrival = scratch_area(job, 0);
  const uint32_t twin = job->rank + core;
  shk_region_t so_far = job->input;
  if (twin < job->ranks) {
    SHK_TRY(shk_job_receive(job, twin, arrival, size));
    shk_job_combine(job, total.data, so_far.data, arrival.data, size);
    so_far = total;
  }
  for (uint32_t distance = 1; distance < core; distance *= 2) {
    const uint32_t partner = job->rank ^ distance;
    SHK_TRY(shk_job_exchange(job, shk_message(partner, so_far, size),
                             shk_message(partner, arrival, size)));
    shk_job_combine(job, total.data, so_far.data, arrival.data, size);
    so_far = total;
  }
  shk_job_conclude(job, total.data, size);
  return twin < job->ranks ? shk_job_send(job, twin, total, size) : SHK_OK;
}

shk_status_t shk_doubling_all_reduce(const shk_job_t *job) {
  return reduce_everywhere(job, job->output, job->block);
}

shk_status_t shk_doubling_reduce_scatter(const shk_job_t *job) {
  const shk_region_t total = scratch_area(job, 1);
  SHK_TRY(reduce_everywhere(job, total, job->ranks * job->block));
  shk_region_copy(job->output, shk_region_at(total, job->rank * job->block), job->block);
  return SHK_OK;
}

/* Bruck's algorithm: block i of `known` is that of the rank i places after this one. */
shk_status_t shk_doubling_all_gather(const shk_job_t *job) {
  const shk_region_t known = scratch_area(job, 0);
  shk_region_copy(known, job->input, job->block);
  for (uint32_t distance = 1; distance < job->ranks; distance *= 2) {
    const size_t size = SHK_MIN(distance, job->ranks - distance) * job->block;
    const shk_region_t more = shk_region_at(known, distance * job->block);
    SHK_TRY(shk_job_exchange(job, shk_message(shk_job_before(job, distance), known, size),
                             shk_message(shk_job_after(job, distance), more, size)));
  }
  const size_t before = job->rank * job->block;
  const size_t after = (job->ranks - job->rank) * job->block;
  shk_region_copy(shk_region_at(job->output, before), known, after);
  shk_region_copy(job->output, shk_region_at(known, after), before);
  return SHK_OK;
}

/* Moves the blocks whose index has the bit set into or out of `packed`; returns their size. */
static size_t repack(const shk_job_t *job, shk_region_t held, shk_region_t packed, uint32_t bit,
                     bool into_packed) {
  size_t size = 0;
  for (uint32_t i = bit; i < job->ranks; i = (i + 1) | bit) {
    const shk_region_t spread = shk_region_at(held, i * job->block);
    const shk_region_t tight = shk_region_at(packed, size);
    shk_region_copy(into_packed ? tight : spread, into_packed ? spread : tight, job->block);
    size += job->block;
  }
  return size;
}

/* Bruck's again: block i of `held` has i places to go, and covers one bit of that in each step. */
shk_status_t shk_doubling_all2all(const shk_job_t *job) {
  const shk_region_t held = scratch_area(job, 0);
  const shk_region_t leaving = scratch_area(job, 1);
  const shk_region_t arriving = scratch_area(job, 2);
  for (uint32_t i = 0; i < job->ranks; i++) {
    shk_region_copy(shk_region_at(held, i * job->block),
                    shk_region_at(job->input, shk_job_after(job, i) * job->block), job->block);
  }
  for (uint32_t distance = 1; distance < job->ranks; distance *= 2) {
    const size_t size = repack(job, held, leaving, distance, true);
    SHK_TRY(shk_job_exchange(job, shk_message(shk_job_after(job, distance), leaving, size),
                             shk_message(shk_job_before(job, distance), arriving, size)));
    (void)repack(job, held, arriving, distance, false);
  }
  for (uint32_t i = 0; i < job->ranks; i++) {
    shk_region_copy(shk_region_at(job->output, shk_job_before(job, i) * job->block),
                    shk_region_at(held, i * job->block), job->block);
  }
  return SHK_OK;
}

shk_status_t shk_doubling_barrier(const shk_job_t *job) {
  for (uint32_t distance = 1; distance < job->ranks; distance *= 2) {
    SHK_TRY(shk_job_exchange(job,
                             shk_message(shk_job_after(job, distance), scratch_area(job, 0), 1),
                             shk_message(shk_job_before(job, distance), scratch_area(job, 1), 1)));
  }
  return SHK_OK;
}
