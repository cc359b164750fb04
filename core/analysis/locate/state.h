/* The state that the stages of one diagnosis share, and their functions for measuring and
 * concluding. */
#ifndef CORE_ANALYSIS_LOCATE_STATE_H
#define CORE_ANALYSIS_LOCATE_STATE_H

#include "core/analysis/locate/diagnosis.h"

SHK_BEGIN_DECLS

#define SHK_NO_NODE UINT32_MAX

typedef enum {
  SHK_NODE_CLEAR,   /* others may be measured against it */
  SHK_NODE_SUSPECT, /* until its retest */
  SHK_NODE_GROUPED, /* healthy, but behind a faulty switch or path */
  SHK_NODE_BLAMED,
} shk_node_status_t;

typedef struct {
  shk_node_status_t status;
  uint32_t good_partner;  /* the one to try first, or SHK_NO_NODE */
  uint32_t failure_count; /* failed pair tests since its last good one */
  uint32_t last_batch;    /* the number of the last batch that it was in */
  uint32_t group;         /* its parent in the union-find of groups.h */
  bool set_aside;         /* while a stage looks for nodes outside some set */
} shk_node_state_t;

typedef struct {
  shk_reading_t *items;
  size_t count;
  size_t capacity;
} shk_readings_t;

/* When memory runs out or the prober says stop, `stopped` is set and measuring does nothing more,
 * so that stages need no error paths of their own. */
typedef struct {
  uint32_t node_count;
  shk_node_state_t *nodes;
  uint32_t *order; /* the nodes, with those that share a switch next to each other */
  const shk_criteria_t *criteria;
  const shk_prober_t *prober;
  shk_readings_t survey;  /* what the schedule found, done or failed */
  shk_readings_t corrupt; /* every reading with wrong data, whatever it was for */
  shk_readings_t stalled; /* likewise with stalls */
  shk_reading_t *batch;   /* pairs to measure together */
  size_t batch_count;
  uint32_t batch_number;
  shk_diagnosis_t *diagnosis;
  size_t conclusion_capacity;
  bool stopped;
  bool out_of_memory;
} shk_diagnosis_state_t;

/* Zeroed memory, which the caller frees. On failure returns NULL, and stops the diagnosis. */
void *shk_diagnosis_allocate(shk_diagnosis_state_t *state, size_t count, size_t size);
void shk_readings_append(shk_diagnosis_state_t *state, shk_readings_t *list,
                         const shk_reading_t *reading);

/* Clear, and still taking part. */
bool shk_node_is_clear(const shk_diagnosis_state_t *state, uint32_t node);
bool shk_pair_is_clear(const shk_diagnosis_state_t *state, const shk_reading_t *reading);

void shk_batch_begin(shk_diagnosis_state_t *state);
bool shk_batch_can_add(const shk_diagnosis_state_t *state, uint32_t node);

/* Adds the pair if both nodes are free, and returns where its reading will be; else NULL. */
const shk_reading_t *shk_batch_add(shk_diagnosis_state_t *state, uint32_t first, uint32_t second);

/* Returns false once the diagnosis has stopped. */
bool shk_batch_measure(shk_diagnosis_state_t *state, shk_pair_test_kind_t purpose);

typedef bool shk_node_test_fn(const shk_diagnosis_state_t *state, uint32_t node);

/* A free node that passes the test: the nearest to `node` by number for a `turn` of 0, the next
 * nearest for 1, and so on, wrapping round if there are too few. Neighbours by number are the
 * likeliest to share a switch. SHK_NO_NODE if there is none. */
uint32_t shk_batch_find_partner(const shk_diagnosis_state_t *state, uint32_t node, uint32_t turn,
                                shk_node_test_fn *test);

/* Records the conclusion with a copy of its nodes. A proven one changes their status. */
void shk_diagnosis_conclude(shk_diagnosis_state_t *state, const shk_conclusion_t *conclusion);

/* Adds a node to a group that has been concluded. */
void shk_conclusion_add_node(shk_diagnosis_state_t *state, shk_conclusion_t *group, uint32_t node);

/* Drops the conclusions that a better explanation has replaced: those of these nodes themselves,
 * and of their links. */
void shk_diagnosis_retract(shk_diagnosis_state_t *state, const uint32_t *nodes, uint32_t count);

/* Drops the unproven conclusions about nodes that a proven one names, and all unproven ones if the
 * diagnosis was stopped before it could retest. */
void shk_diagnosis_drop_redundant_notes(shk_diagnosis_state_t *state);

/* Makes a failed reading the conclusion's evidence, unless it has one that says more. */
void shk_conclusion_add_evidence(shk_conclusion_t *conclusion, const shk_reading_t *reading);

/* Counts a partner that is not yet among the reference peers. */
void shk_conclusion_add_peer(shk_conclusion_t *conclusion, uint32_t node);

SHK_END_DECLS

#endif
