#include "core/data/payload.h"

#include <string.h>

/* Two words at a time, in the vector type that both compilers have for every processor. */
typedef uint64_t block_t __attribute__((vector_size(16)));

/* Odd, so that no word comes twice. */
#define STRIDE UINT64_C(0x9E3779B97F4A7C15)

static block_t first_counter(uint64_t key) {
  return (block_t){key, key + STRIDE};
}

static block_t next_block(block_t *counter) {
  const block_t block = *counter ^ (*counter >> 29U);
  *counter += 2 * STRIDE;
  return block;
}

void shk_payload_fill(void *bytes, size_t size, uint64_t key) {
  uint8_t *at = bytes;
  block_t counter = first_counter(key);
  for (; size >= sizeof(block_t); size -= sizeof(block_t), at += sizeof(block_t)) {
    const block_t block = next_block(&counter);
    memcpy(at, &block, sizeof block);
  }
  const block_t last = next_block(&counter);
  memcpy(at, &last, size);
}

static bool is_intact(const uint8_t *at, size_t size, uint64_t key) {
  block_t counter = first_counter(key);
  block_t difference = {0, 0};
  for (; size >= sizeof(block_t); size -= sizeof(block_t), at += sizeof(block_t)) {
    block_t actual;
    memcpy(&actual, at, sizeof actual);
    difference |= actual ^ next_block(&counter);
  }
  uint8_t last[sizeof(block_t)];
  const block_t block = next_block(&counter);
  memcpy(last, &block, sizeof last);
  return (difference[0] | difference[1]) == 0 && memcmp(at, last, size) == 0;
}

bool shk_payload_check(const void *bytes, size_t size, uint64_t key, shk_payload_damage_t *damage) {
  const uint8_t *actual = bytes;
  if (is_intact(actual, size, key)) {
    return true;
  }
  *damage = (shk_payload_damage_t){0};
  block_t counter = first_counter(key);
  uint8_t expected[sizeof(block_t)] = {0};
  for (size_t offset = 0; offset < size; offset++) {
    const size_t within = offset % sizeof expected;
    if (within == 0) {
      const block_t block = next_block(&counter);
      memcpy(expected, &block, sizeof expected);
    }
    if (actual[offset] != expected[within] && damage->wrong_bytes++ == 0) {
      damage->offset = offset;
      damage->expected = expected[within];
      damage->actual = actual[offset];
    }
  }
  return false;
}
