/* How much memory a transport pins for its NIC, so that a run can be refused before it begins. Past
 * the limit a connection would fail halfway, and look like a broken link. */
#ifndef TRANSPORT_PINNING_H
#define TRANSPORT_PINNING_H

#include "core/base/wire.h"

SHK_BEGIN_DECLS

/* In bytes, at most, and beside the buffers. All 0 for a transport that pins nothing. */
typedef struct {
  uint64_t limit; /* the rank's ulimit -l, or UINT64_MAX */
  uint64_t for_pair_tests;
  uint64_t for_a_group;
  uint64_t for_each_member;
} shk_pinning_t;

/* Raises this process's limit as far as it may, and returns it. */
uint64_t shk_pinning_raise_limit(void);

/* For an endpoint that was opened with that `group_size`, and has that many bytes of buffers. */
uint64_t shk_pinning_needed(const shk_pinning_t *pinning, uint32_t group_size,
                            uint64_t buffer_bytes);

void shk_pinning_codec(shk_wire_t *wire, void *message);

SHK_END_DECLS

#endif
