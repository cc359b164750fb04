/* Bytes that their receiver can predict. Each is a function of a key and of its offset, so data
 * that is stale, shifted or meant for someone else is as wrong as data with a flipped bit. */
#ifndef CORE_DATA_PAYLOAD_H
#define CORE_DATA_PAYLOAD_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

typedef struct {
  uint64_t wrong_bytes;
  uint64_t offset; /* of the first wrong byte */
  uint8_t expected;
  uint8_t actual;
} shk_payload_damage_t;

/* Keys should be hashes: of the seed, the sender and the iteration. */
void shk_payload_fill(void *bytes, size_t size, uint64_t key);

/* Returns whether all is right. If not, it describes the damage. */
bool shk_payload_check(const void *bytes, size_t size, uint64_t key, shk_payload_damage_t *damage);

SHK_END_DECLS

#endif
