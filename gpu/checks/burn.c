/* One product, made over and over into most of the free memory.
 *
 * The first is checked against the host's answer, within rounding. Every repeat must equal it to
 * the last bit, which a BLAS promises for the same call on one stream. */
#include "gpu/checks/measure.h"
#include "gpu/checks/product.h"

enum { TENSOR_BATCH = 8, TENSOR_DEPTH = 4, LEAST_ROUNDS = 8 };

typedef struct {
  shk_product_t product;
  void *reference;
  char *results;
  uint64_t slots;
  uint64_t batch; /* products in a round */
  uint64_t done;  /* products in the rounds before this one */
} burn_t;

static void *slot_of(const burn_t *burn, uint64_t number) {
  return burn->results + number % burn->slots * burn->product.result_bytes;
}

/* Never what the slot held before, nor the same as its neighbours. */
static double alpha_of(const burn_t *burn, uint64_t number) {
  return shk_product_alpha(number / burn->slots + number % burn->slots);
}

static void compare(shk_station_t *station, const burn_t *burn, uint64_t number) {
  const shk_compare_t arguments = {
      .result = slot_of(burn, number),
      .reference = burn->reference,
      .is_double = burn->product.verify.is_double,
      .count = (uint64_t)burn->product.gemm.m * burn->product.gemm.n,
      .alpha = alpha_of(burn, number),
      .tally = station->tally,
  };
  shk_device_launch(station->device, SHK_KERNEL_COMPARE,
                    &(shk_kernel_arguments_t){.compare = arguments});
  station->due += arguments.count;
}

/* The comparisons are timed too, but for the first: it waits, so that a drill can come between. */
static void multiply(shk_station_t *station, void *context, uint64_t round) {
  (void)round;
  const burn_t *burn = context;
  for (uint64_t number = burn->done; number < burn->done + burn->batch; number++) {
    shk_product_multiply(station, &burn->product, SHK_LANE_MAIN, alpha_of(burn, number),
                         slot_of(burn, number));
    if (number != burn->done) {
      compare(station, burn, number);
    }
  }
}

static void finish_round(shk_station_t *station, void *context, uint64_t round) {
  (void)round;
  burn_t *burn = context;
  if (burn->done == 0) {
    shk_product_verify(station, &burn->product, 1, burn->reference);
  }
  compare(station, burn, burn->done);
  burn->done += burn->batch;
}

static shk_status_t set_up(shk_station_t *station, shk_precision_t precision, burn_t *burn,
                           shk_error_t *error) {
  const bool is_tensor = precision != SHK_FP64 && precision != SHK_FP32;
  shk_shape_t shape = shk_product_shape(station, precision);
  /* Comparisons go by whole vectors, and the deeper the product, the less they weigh. */
  shape.m = (shape.m + 3) / 4 * 4;
  shape.k *= is_tensor && station->request->shape.k == 0 ? TENSOR_DEPTH : 1;
  SHK_TRY(shk_product_create(station, precision, shape, SHK_OPERANDS_FULL, &burn->product, error));
  const uint64_t bytes = burn->product.result_bytes;
  SHK_TRY(shk_station_allocate(station, SHK_MEMORY_DEVICE, bytes, &burn->reference, error));
  /* This also lets the BLAS take its own memory before we take the rest. */
  shk_product_multiply(station, &burn->product, SHK_LANE_MAIN, 1, burn->reference);
  SHK_TRY(shk_device_wait(station->device, error));

  uint64_t spare = 0;
  void *results = NULL;
  SHK_TRY(shk_station_spare_bytes(station, &spare, error));
  burn->slots = SHK_MAX(spare / bytes, 1);
  burn->batch = is_tensor ? SHK_MIN(burn->slots, (uint64_t)TENSOR_BATCH) : 1;
  SHK_TRY(shk_station_allocate(station, SHK_MEMORY_DEVICE, burn->slots * bytes, &results, error));
  burn->results = results;
  return SHK_OK;
}

static shk_status_t burn_in(shk_station_t *station, shk_precision_t precision, int64_t duration_ns,
                            shk_error_t *error) {
  const size_t held = shk_device_allocations(station->device);
  burn_t burn = {0};
  SHK_TRY(set_up(station, precision, &burn, error));
  const shk_workload_t workload = {
      .work = multiply,
      .check = finish_round,
      .context = &burn,
      .output = burn.results,
      .metric = shk_precision_name(precision),
      .size = burn.product.size,
      .unit = SHK_UNIT_FLOP,
      .amount = burn.product.flop * (double)burn.batch,
      .numa_node = -1,
      .duration_ns = duration_ns,
      .least_rounds = LEAST_ROUNDS,
  };
  SHK_TRY(shk_measure(station, &workload, error));
  shk_device_release_since(station->device, held);
  return SHK_OK;
}

shk_status_t shk_check_burn(shk_station_t *station, shk_error_t *error) {
  const uint32_t hottest = 1U << (station->info.kind == SHK_DEVICE_CUDA ? SHK_FP16 : SHK_FP64);
  const uint32_t asked = station->request->precisions;
  const uint32_t precisions = station->info.precisions & (asked != 0 ? asked : hottest);
  if (precisions == 0) {
    return shk_station_skip(station, "the device has none of the precisions asked for");
  }
  const int64_t share_ns = station->request->burn_ns / __builtin_popcount(precisions);
  for (uint32_t precision = 0; precision < SHK_PRECISION_COUNT; precision++) {
    if ((precisions >> precision & 1U) != 0) {
      SHK_TRY(burn_in(station, (shk_precision_t)precision, share_ns, error));
    }
  }
  return SHK_OK;
}
