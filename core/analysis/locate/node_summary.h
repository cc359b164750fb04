/* Summarises the survey for each node.
 *
 * A pair is as fast as the slowest part between its ends, so a bad node lowers all its own readings
 * and only one of each partner's. A node's median therefore reflects the node itself. */
#ifndef CORE_ANALYSIS_LOCATE_NODE_SUMMARY_H
#define CORE_ANALYSIS_LOCATE_NODE_SUMMARY_H

#include "core/analysis/locate/state.h"

SHK_BEGIN_DECLS

typedef struct {
  float median[2];       /* its median score in sending, and in receiving */
  uint32_t best_partner; /* SHK_NO_NODE if it has no readings */
} shk_node_profile_t;

typedef struct {
  shk_node_profile_t *nodes; /* NULL if memory ran out; the caller frees it */
  /* The median over nodes of each node's upper quartile. It is still a healthy score when half of
   * all pairs cross a bad switch. */
  double reference;
  double typical; /* the median of the nodes' medians */
} shk_profile_t;

/* Of the readings between nodes that are clear. */
shk_profile_t shk_profile_make(shk_diagnosis_state_t *state, shk_symptom_t symptom);

SHK_END_DECLS

#endif
