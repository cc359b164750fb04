/* The element types and the operations that collectives work with. */
#ifndef CORE_DATA_ELEMENT_H
#define CORE_DATA_ELEMENT_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

/* Both are in the order in which nccl-tests sweeps them. */
typedef enum {
  SHK_TYPE_INT8,
  SHK_TYPE_UINT8,
  SHK_TYPE_INT32,
  SHK_TYPE_UINT32,
  SHK_TYPE_INT64,
  SHK_TYPE_UINT64,
  SHK_TYPE_HALF,
  SHK_TYPE_FLOAT,
  SHK_TYPE_DOUBLE,
  SHK_TYPE_BFLOAT16,
} shk_type_t;

typedef enum { SHK_OP_SUM, SHK_OP_PROD, SHK_OP_MAX, SHK_OP_MIN, SHK_OP_AVG } shk_op_t;

enum { SHK_TYPE_COUNT = SHK_TYPE_BFLOAT16 + 1, SHK_OP_COUNT = SHK_OP_AVG + 1 };

typedef struct {
  const char *name;
  uint32_t size;
  uint32_t exact_bits; /* it holds every whole number below 2 to this power */
  bool is_signed;
  bool is_float;
} shk_type_info_t;

const shk_type_info_t *shk_type_info(shk_type_t type);
size_t shk_type_size(shk_type_t type);
const char *shk_op_name(shk_op_t op);

/* Narrowing rounds to nearest, ties to even; a NaN stays a NaN. */
uint16_t shk_half_from_float(float value);
float shk_half_to_float(uint16_t bits);
uint16_t shk_bfloat16_from_float(float value);
float shk_bfloat16_to_float(uint16_t bits);

/* One element of any type travels as its bits, in the low end of 64. */
uint64_t shk_element_load(shk_type_t type, const void *elements, size_t index);
void shk_element_store(shk_type_t type, void *elements, size_t index, uint64_t bits);

/* The element for a whole number, which is in two's complement if the type is signed. */
uint64_t shk_element_from_integer(shk_type_t type, uint64_t integer);

/* In decimal, with enough digits to tell it from any other element of the type. */
void shk_element_format(shk_type_t type, uint64_t bits, char *text, size_t size);

SHK_END_DECLS

#endif
