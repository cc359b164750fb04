#include "core/data/element.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/text.h"

static const shk_type_info_t types[SHK_TYPE_COUNT] = {
    [SHK_TYPE_INT8] = {"int8", 1, 7, true, false},
    [SHK_TYPE_UINT8] = {"uint8", 1, 8, false, false},
    [SHK_TYPE_INT32] = {"int32", 4, 31, true, false},
    [SHK_TYPE_UINT32] = {"uint32", 4, 32, false, false},
    [SHK_TYPE_INT64] = {"int64", 8, 63, true, false},
    [SHK_TYPE_UINT64] = {"uint64", 8, 64, false, false},
    [SHK_TYPE_HALF] = {"half", 2, 11, true, true},
    [SHK_TYPE_FLOAT] = {"float", 4, 24, true, true},
    [SHK_TYPE_DOUBLE] = {"double", 8, 53, true, true},
    [SHK_TYPE_BFLOAT16] = {"bfloat16", 2, 8, true, true},
};

static const char *const op_names[SHK_OP_COUNT] = {
    [SHK_OP_SUM] = "sum", [SHK_OP_PROD] = "prod", [SHK_OP_MAX] = "max",
    [SHK_OP_MIN] = "min", [SHK_OP_AVG] = "avg",
};

const shk_type_info_t *shk_type_info(shk_type_t type) {
  return &types[type];
}

size_t shk_type_size(shk_type_t type) {
  return types[type].size;
}

const char *shk_op_name(shk_op_t op) {
  return op_names[op];
}

static uint32_t bits_of(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static float float_of(uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* Drops the low bits, rounding to nearest, ties to even. */
static uint32_t round_off(uint32_t bits, uint32_t dropped) {
  return (bits + (1U << (dropped - 1)) - 1 + ((bits >> dropped) & 1U)) >> dropped;
}

#define FLOAT_INFINITY 0x7F800000U
#define FLOAT_MAGNITUDE 0x7FFFFFFFU
#define HALF_INFINITY 0x7C00U
#define HALF_REBIAS ((127U - 15U) << 23U)

uint16_t shk_half_from_float(float value) {
  const uint32_t sign = (bits_of(value) >> 16U) & 0x8000U;
  const uint32_t magnitude = bits_of(value) & FLOAT_MAGNITUDE;
  if (magnitude > FLOAT_INFINITY) {
    return (uint16_t)(sign | HALF_INFINITY | 0x200U | ((magnitude >> 13U) & 0x3FFU));
  }
  if (magnitude < bits_of(0x1p-14F)) {
    /* Floats just above 0.5 are spaced as subnormal halves are, so the addition rounds. */
    return (uint16_t)(sign | (bits_of(float_of(magnitude) + 0.5F) - bits_of(0.5F)));
  }
  const uint32_t rounded = round_off(magnitude - HALF_REBIAS, 13);
  return (uint16_t)(sign | SHK_MIN(rounded, HALF_INFINITY));
}

float shk_half_to_float(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16U;
  const uint32_t magnitude = bits & 0x7FFFU;
  if (magnitude >= HALF_INFINITY) {
    return float_of(sign | FLOAT_INFINITY | (magnitude << 13U));
  }
  if (magnitude < 0x400U) {
    return float_of(sign | bits_of((float)magnitude * 0x1p-24F));
  }
  return float_of(sign | ((magnitude << 13U) + HALF_REBIAS));
}

uint16_t shk_bfloat16_from_float(float value) {
  const uint32_t bits = bits_of(value);
  if ((bits & FLOAT_MAGNITUDE) > FLOAT_INFINITY) {
    return (uint16_t)((bits >> 16U) | 0x40U);
  }
  return (uint16_t)round_off(bits, 16);
}

float shk_bfloat16_to_float(uint16_t bits) {
  return float_of((uint32_t)bits << 16U);
}

uint64_t shk_element_load(shk_type_t type, const void *elements, size_t index) {
  const uint8_t *bytes = (const uint8_t *)elements + (index * types[type].size);
  uint64_t bits = 0;
  for (uint32_t i = 0; i < types[type].size; i++) {
    bits |= (uint64_t)bytes[i] << (8 * i);
  }
  return bits;
}

void shk_element_store(shk_type_t type, void *elements, size_t index, uint64_t bits) {
  const uint32_t size = types[type].size;
  uint8_t *bytes = (uint8_t *)elements + (index * size);
  for (uint32_t i = 0; i < size; i++) {
    bytes[i] = (uint8_t)(bits >> (8 * i));
  }
}

uint64_t shk_element_from_integer(shk_type_t type, uint64_t integer) {
  const double wide = (double)(int64_t)integer;
  uint64_t bits = 0;
  switch (type) {
    case SHK_TYPE_HALF:
      return shk_half_from_float((float)wide);
    case SHK_TYPE_BFLOAT16:
      return shk_bfloat16_from_float((float)wide);
    case SHK_TYPE_FLOAT:
      return bits_of((float)wide);
    case SHK_TYPE_DOUBLE:
      memcpy(&bits, &wide, sizeof bits);
      return bits;
    default:
      return integer & (UINT64_MAX >> (64 - (8 * types[type].size)));
  }
}

void shk_element_format(shk_type_t type, uint64_t bits, char *text, size_t size) {
  double wide = 0;
  switch (type) {
    case SHK_TYPE_HALF:
      shk_format(text, size, "%.5g", (double)shk_half_to_float((uint16_t)bits));
      break;
    case SHK_TYPE_BFLOAT16:
      shk_format(text, size, "%.4g", (double)shk_bfloat16_to_float((uint16_t)bits));
      break;
    case SHK_TYPE_FLOAT:
      shk_format(text, size, "%.9g", (double)float_of((uint32_t)bits));
      break;
    case SHK_TYPE_DOUBLE:
      memcpy(&wide, &bits, sizeof wide);
      shk_format(text, size, "%.17g", wide);
      break;
    default:
      if (types[type].is_signed) {
        const uint64_t sign = UINT64_C(1) << types[type].exact_bits;
        shk_format(text, size, "%" PRId64, (int64_t)((bits ^ sign) - sign));
      } else {
        shk_format(text, size, "%" PRIu64, bits);
      }
  }
}
