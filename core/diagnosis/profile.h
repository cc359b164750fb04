/* What the survey says of each node.
 *
 * A pair is as fast as the slowest thing between them, so a bad node drags down all its own
 * readings and only one of each partner's. A node's median therefore tells of the node itself. */
#ifndef CORE_DIAGNOSIS_PROFILE_H
#define CORE_DIAGNOSIS_PROFILE_H

#include "core/diagnosis/inquiry.h"

SHK_BEGIN_DECLS

typedef struct {
  float usual[2];        /* its median score in sending, and in receiving */
  uint32_t best_partner; /* SHK_NO_NODE if it has no readings */
} shk_node_profile_t;

typedef struct {
  shk_node_profile_t *nodes; /* NULL if memory ran out; the caller frees it */
  /* What the middle node scores with its better partners: still healthy when half of all pairs
   * cross a bad switch. */
  double reference;
  double typical; /* the middle node's median */
} shk_profile_t;

/* Of the readings between nodes that are clear. */
shk_profile_t shk_profile_make(shk_inquiry_t *inquiry, shk_symptom_t symptom);

SHK_END_DECLS

#endif
