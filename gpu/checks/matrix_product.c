#include "gpu/checks/matrix_product.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/base/random.h"
#include "core/base/text.h"
#include "gpu/kernels/formulas.h"

enum { ALIGNMENT = 256, ANSWERS = SHK_PERIOD_A * SHK_PERIOD_B };

/* Tensor cores truncate their sums rather than round them, so two bits are kept spare. */
static const struct {
  uint32_t operand_bits;
  uint32_t sum_bits;
} widths[SHK_PRECISION_COUNT] = {
    [SHK_FP64] = {53, 52}, [SHK_FP32] = {24, 24}, [SHK_TF32] = {11, 22},
    [SHK_FP16] = {11, 22}, [SHK_BF16] = {8, 22},
};

/* Large enough to reach full speed, and small enough that a product takes well under a second. */
static uint32_t default_edge(const shk_device_info_t *info, shk_precision_t precision) {
  if (!shk_device_is_gpu(info)) {
    return info->processors >= 16 ? 4096 : info->processors >= 4 ? 2048 : 1024;
  }
  uint32_t edge = precision == SHK_FP64 && info->has_slow_fp64 ? 2048 : 8192;
  while (edge > 64 && 3 * sizeof(double) * edge * edge > info->memory_bytes / 8) {
    edge /= 2;
  }
  return edge;
}

shk_shape_t shk_product_shape(const shk_check_context_t *context, shk_precision_t precision) {
  const uint32_t edge = default_edge(&context->info, precision);
  const shk_shape_t asked = context->request->shape;
  return (shk_shape_t){asked.m != 0 ? asked.m : edge, asked.n != 0 ? asked.n : edge,
                       asked.k != 0 ? asked.k : edge};
}

static uint32_t significant_bits(shk_precision_t precision, uint32_t k, shk_operands_t operands) {
  if (operands == SHK_OPERANDS_FULL) {
    return widths[precision].operand_bits;
  }
  uint32_t room = widths[precision].sum_bits;
  for (uint32_t terms = 1; terms < k; terms *= 2) {
    room--;
  }
  return SHK_MIN(room / 2, widths[precision].operand_bits);
}

/* A sum of k terms grows as sqrt(k), and at worst each addition loses its last bit the same way. */
static double rounding_allowance(shk_precision_t precision, uint32_t k) {
  const double epsilon = precision == SHK_FP64 ? DBL_EPSILON : (double)FLT_EPSILON;
  return 2 * epsilon * k * sqrt(k);
}

static void work_out_answers(const shk_operand_t *a, const shk_operand_t *b, double *answers) {
  const uint32_t rows_a = SHK_MIN(a->rows, (uint32_t)SHK_PERIOD_A);
  const uint32_t rows_b = SHK_MIN(b->rows, (uint32_t)SHK_PERIOD_B);
  memset(answers, 0, ANSWERS * sizeof(*answers));
  for (uint32_t column = 0; column < a->depth; column++) {
    double of_a[SHK_PERIOD_A] = {0};
    for (uint32_t i = 0; i < rows_a; i++) {
      of_a[i] = shk_operand_base(a->seed, a->bits, i, column);
    }
    for (uint32_t j = 0; j < rows_b; j++) {
      const double of_b = shk_operand_base(b->seed, b->bits, j, column);
      for (uint32_t i = 0; i < rows_a; i++) {
        answers[j * SHK_PERIOD_A + i] += of_a[i] * of_b;
      }
    }
  }
}

static shk_status_t make_operand(shk_check_context_t *context, shk_operand_t *operand,
                                 shk_error_t *error) {
  const uint64_t bytes =
      (uint64_t)operand->rows * operand->depth * shk_precision_operand_size(operand->precision);
  SHK_TRY(shk_context_allocate(context, SHK_MEMORY_DEVICE, bytes, &operand->values, error));
  shk_device_launch(context->device, SHK_KERNEL_OPERAND,
                    &(shk_kernel_arguments_t){.operand = *operand});
  return SHK_OK;
}

static shk_status_t make_answers(shk_check_context_t *context, const shk_operand_t *a,
                                 const shk_operand_t *b, void **answers, shk_error_t *error) {
  const uint64_t bytes = ANSWERS * sizeof(double);
  void *on_host = NULL;
  SHK_TRY(shk_context_allocate(context, SHK_MEMORY_PINNED, bytes, &on_host, error));
  SHK_TRY(shk_context_allocate(context, SHK_MEMORY_DEVICE, bytes, answers, error));
  work_out_answers(a, b, on_host);
  shk_device_copy(context->device, SHK_MAIN_STREAM, *answers, on_host, bytes);
  return SHK_OK;
}

shk_status_t shk_product_create(shk_check_context_t *context, shk_precision_t precision,
                                shk_shape_t shape, shk_operands_t operands, shk_product_t *product,
                                shk_error_t *error) {
  const uint32_t bits = significant_bits(precision, shape.k, operands);
  const uint64_t seed = shk_hash_add(context->request->seed, precision);
  shk_operand_t a = {NULL, precision, shape.m, shape.k, SHK_PERIOD_A, bits, seed};
  shk_operand_t b = {NULL, precision, shape.n, shape.k, SHK_PERIOD_B, bits, shk_mix(~seed)};
  void *answers = NULL;
  SHK_TRY(make_operand(context, &a, error));
  SHK_TRY(make_operand(context, &b, error));
  SHK_TRY(make_answers(context, &a, &b, &answers, error));
  const uint64_t bytes = (uint64_t)shape.m * shape.n * shk_precision_result_size(precision);
  *product = (shk_product_t){
      .gemm = {precision, shape.m, shape.n, shape.k, 1, a.values, b.values, NULL},
      .verify = {.is_double = precision == SHK_FP64,
                 .m = shape.m,
                 .n = shape.n,
                 .seed_a = a.seed,
                 .seed_b = b.seed,
                 .answers = answers,
                 .tolerance =
                     operands == SHK_OPERANDS_FULL ? rounding_allowance(precision, shape.k) : 0,
                 .tally = context->tally},
      .result_bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT,
      .flop = 2.0 * shape.m * shape.n * shape.k,
  };
  const double usual_flop = 2 * pow(default_edge(&context->info, precision), 3);
  context->timeout_scale = fmax(context->timeout_scale, product->flop / usual_flop);
  shk_format(product->size, sizeof(product->size), "%ux%ux%u", shape.m, shape.n, shape.k);
  return SHK_OK;
}

double shk_product_alpha(uint64_t number) {
  return (double)(1U << (number % 13));
}

void shk_product_multiply(shk_check_context_t *context, const shk_product_t *product,
                          shk_device_stream_t stream, double alpha, void *result) {
  shk_gemm_t gemm = product->gemm;
  gemm.alpha = alpha;
  gemm.c = result;
  shk_device_gemm(context->device, stream, &gemm);
}

void shk_product_verify(shk_check_context_t *context, const shk_product_t *product, double alpha,
                        const void *result) {
  shk_kernel_arguments_t arguments = {.verify = product->verify};
  arguments.verify.alpha = alpha;
  arguments.verify.result = result;
  shk_device_launch(context->device, SHK_KERNEL_VERIFY, &arguments);
  context->expected_checks += (uint64_t)product->gemm.m * product->gemm.n;
}
