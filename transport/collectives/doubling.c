/* In each step every rank talks to one twice as far away as in the step before. */
#include "transport/collectives/algorithms.h"

static shk_region_t scratch_area(const shk_task_t *task, size_t index) {
  return shk_region_at(task->comm->scratch, index * SHK_SMALL_BYTES);
}

/* Ranks past the largest power of two send their data to a partner below it, and get the result
 * back. */
static shk_status_t reduce_everywhere(const shk_task_t *task, shk_region_t total, size_t size) {
  uint32_t power_of_two = 1;
  while (power_of_two * 2 <= task->ranks) {
    power_of_two *= 2;
  }
  if (task->rank >= power_of_two) {
    SHK_TRY(shk_task_send(task, task->rank - power_of_two, task->input, size));
    return shk_task_receive(task, task->rank - power_of_two, total, size);
  }
  const shk_region_t arrival = scratch_area(task, 0);
  const uint32_t extra_rank = task->rank + power_of_two;
  shk_region_t so_far = task->input;
  if (extra_rank < task->ranks) {
    SHK_TRY(shk_task_receive(task, extra_rank, arrival, size));
    shk_task_combine(task, total.data, so_far.data, arrival.data, size);
    so_far = total;
  }
  for (uint32_t distance = 1; distance < power_of_two; distance *= 2) {
    const uint32_t partner = task->rank ^ distance;
    SHK_TRY(shk_task_exchange(task, shk_task_message(partner, so_far, size),
                              shk_task_message(partner, arrival, size)));
    shk_task_combine(task, total.data, so_far.data, arrival.data, size);
    so_far = total;
  }
  shk_task_finalize(task, total.data, size);
  return extra_rank < task->ranks ? shk_task_send(task, extra_rank, total, size) : SHK_OK;
}

shk_status_t shk_doubling_all_reduce(const shk_task_t *task) {
  return reduce_everywhere(task, task->output, task->block);
}

shk_status_t shk_doubling_reduce_scatter(const shk_task_t *task) {
  const shk_region_t total = scratch_area(task, 1);
  SHK_TRY(reduce_everywhere(task, total, task->ranks * task->block));
  shk_region_copy(task->output, shk_region_at(total, task->rank * task->block), task->block);
  return SHK_OK;
}

/* Bruck's algorithm: block i of `known` is that of the rank i places after this one. */
shk_status_t shk_doubling_all_gather(const shk_task_t *task) {
  const shk_region_t known = scratch_area(task, 0);
  shk_region_copy(known, task->input, task->block);
  for (uint32_t distance = 1; distance < task->ranks; distance *= 2) {
    const size_t size = SHK_MIN(distance, task->ranks - distance) * task->block;
    const shk_region_t more = shk_region_at(known, distance * task->block);
    SHK_TRY(shk_task_exchange(task, shk_task_message(shk_task_before(task, distance), known, size),
                              shk_task_message(shk_task_after(task, distance), more, size)));
  }
  shk_task_rotate(task, task->output, known, task->ranks - task->rank);
  return SHK_OK;
}

/* Moves the blocks whose index has the bit set into or out of `packed`; returns their size. */
static size_t repack(const shk_task_t *task, shk_region_t held, shk_region_t packed, uint32_t bit,
                     bool into_packed) {
  size_t size = 0;
  for (uint32_t i = bit; i < task->ranks; i = (i + 1) | bit) {
    const shk_region_t spread = shk_region_at(held, i * task->block);
    const shk_region_t tight = shk_region_at(packed, size);
    shk_region_copy(into_packed ? tight : spread, into_packed ? spread : tight, task->block);
    size += task->block;
  }
  return size;
}

/* Bruck's again: block i of `held` has i places to go, and covers one bit of that in each step. */
shk_status_t shk_doubling_all2all(const shk_task_t *task) {
  const shk_region_t held = scratch_area(task, 0);
  const shk_region_t leaving = scratch_area(task, 1);
  const shk_region_t arriving = scratch_area(task, 2);
  for (uint32_t i = 0; i < task->ranks; i++) {
    shk_region_copy(shk_region_at(held, i * task->block),
                    shk_region_at(task->input, shk_task_after(task, i) * task->block), task->block);
  }
  for (uint32_t distance = 1; distance < task->ranks; distance *= 2) {
    const size_t size = repack(task, held, leaving, distance, true);
    SHK_TRY(shk_task_exchange(task, shk_task_message(shk_task_after(task, distance), leaving, size),
                              shk_task_message(shk_task_before(task, distance), arriving, size)));
    (void)repack(task, held, arriving, distance, false);
  }
  for (uint32_t i = 0; i < task->ranks; i++) {
    shk_region_copy(shk_region_at(task->output, shk_task_before(task, i) * task->block),
                    shk_region_at(held, i * task->block), task->block);
  }
  return SHK_OK;
}

shk_status_t shk_doubling_barrier(const shk_task_t *task) {
  for (uint32_t distance = 1; distance < task->ranks; distance *= 2) {
    SHK_TRY(shk_task_exchange(
        task, shk_task_message(shk_task_after(task, distance), scratch_area(task, 0), 1),
        shk_task_message(shk_task_before(task, distance), scratch_area(task, 1), 1)));
  }
  return SHK_OK;
}
