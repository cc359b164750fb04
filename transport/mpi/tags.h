/* Maps our tags to MPI's, which may have as few as 15 bits.
 *
 * A tag's low byte, the channel, is kept. The rest, the step, is mapped to a ring of slots. MPI
 * cannot cancel a send, so an abandoned message would match the next step that maps to its slot. A
 * rank therefore retires such slots and lists them in its address, and a pair of ranks skips the
 * slots that either has retired. */
#ifndef TRANSPORT_MPI_TAGS_H
#define TRANSPORT_MPI_TAGS_H

#include "core/base/api.h"

SHK_BEGIN_DECLS

enum { SHK_MOST_TAG_SLOTS = 1024 };

typedef struct {
  uint64_t words[SHK_MOST_TAG_SLOTS / 64];
} shk_slot_set_t;

/* One rank's retired slots. Once 3 in 8 are retired the oldest are reused, so a pair always has a
 * quarter of them. */
typedef struct {
  uint32_t slots;
  uint64_t retirements;
  uint16_t oldest_first[SHK_MOST_TAG_SLOTS]; /* a ring */
  shk_slot_set_t retired;
} shk_tag_space_t;

/* One pair's mapping. Both ends compute the same. */
typedef struct {
  uint32_t slots;
  uint32_t usable;
  shk_slot_set_t skipped;
} shk_tag_fold_t;

void shk_tag_space_init(shk_tag_space_t *space, int highest_tag);
void shk_tag_space_retire(shk_tag_space_t *space, int mpi_tag);

/* False if no slot is left, which only a malformed address can cause. */
bool shk_tag_fold_init(shk_tag_fold_t *fold, uint32_t slots, const shk_slot_set_t *own,
                       const shk_slot_set_t *theirs);

/* Tags stay distinct while their steps are less than `usable` apart. */
int shk_tag_fold(const shk_tag_fold_t *fold, uint64_t tag);

SHK_END_DECLS

#endif
