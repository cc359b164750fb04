/* A matrix product whose every element the host knows, for gemm and burn.
 *
 * The operands look random to a GPU, but their rows repeat, apart from sign and scale (see
 * gpu/kernels/formulas.h). So the host needs only 4,087 dot products for any m and n. */
#ifndef GPU_CHECKS_MATRIX_PRODUCT_H
#define GPU_CHECKS_MATRIX_PRODUCT_H

#include "gpu/checks/check.h"

SHK_BEGIN_DECLS

typedef enum {
  SHK_OPERANDS_EXACT, /* so few bits that no sum is rounded: any wrong bit shows */
  SHK_OPERANDS_FULL,  /* every bit in use, which draws the most power; checked within rounding */
} shk_operands_t;

typedef struct {
  shk_gemm_t gemm;
  shk_verify_t verify;
  uint64_t result_bytes; /* with padding, so that results side by side are equally aligned */
  double flop;
  char size[40];
} shk_product_t;

/* The request's shape, with edges that suit the device where it gives none. */
shk_shape_t shk_product_shape(const shk_check_context_t *context, shk_precision_t precision);

/* Allocates and fills the operands and the answers, but no result. */
shk_status_t shk_product_create(shk_check_context_t *context, shk_precision_t precision,
                                shk_shape_t shape, shk_operands_t operands, shk_product_t *product,
                                shk_error_t *error);

/* A scale for product `number`: a power of two, so that rounding is unchanged, that differs from
 * those of the products before and after. */
double shk_product_alpha(uint64_t number);

void shk_product_multiply(shk_check_context_t *context, const shk_product_t *product,
                          shk_device_stream_t stream, double alpha, void *result);
void shk_product_verify(shk_check_context_t *context, const shk_product_t *product, double alpha,
                        const void *result);

SHK_END_DECLS

#endif
