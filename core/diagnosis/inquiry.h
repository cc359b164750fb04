/* The state that the stages of one diagnosis share, and their ways of measuring and concluding. */
#ifndef CORE_DIAGNOSIS_INQUIRY_H
#define CORE_DIAGNOSIS_INQUIRY_H

#include "core/diagnosis/diagnosis.h"

SHK_BEGIN_DECLS

#define SHK_NO_NODE UINT32_MAX

typedef enum {
  SHK_STANDING_CLEAR,   /* fit to measure others against */
  SHK_STANDING_SUSPECT, /* until its retest */
  SHK_STANDING_GROUPED, /* well in itself, behind something that is not */
  SHK_STANDING_BLAMED,
} shk_standing_t;

typedef struct {
  shk_standing_t standing;
  uint32_t good_partner; /* the one to try first, or SHK_NO_NODE */
  uint32_t strikes;      /* failed meetings since its last good one */
  uint32_t seated_in;    /* the number of the last batch that it was in */
  uint32_t group;        /* a step towards its group's root; see groups.h */
  bool set_aside;        /* while a stage looks for nodes outside some set */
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
  shk_readings_t garbled; /* every reading with wrong data, whatever it was for */
  shk_readings_t stalled; /* likewise with stalls */
  shk_reading_t *batch;   /* pairs to measure together */
  size_t batch_count;
  uint32_t batch_number;
  shk_diagnosis_t *diagnosis;
  size_t conclusion_capacity;
  bool stopped;
  bool out_of_memory;
} shk_inquiry_t;

/* Zeroed, or NULL with the inquiry stopped. The caller frees it. */
void *shk_inquiry_allocate(shk_inquiry_t *inquiry, size_t count, size_t size);
void shk_inquiry_keep(shk_inquiry_t *inquiry, shk_readings_t *list, const shk_reading_t *reading);

/* Clear, and still taking part. */
bool shk_inquiry_is_clear(const shk_inquiry_t *inquiry, uint32_t node);
bool shk_inquiry_both_clear(const shk_inquiry_t *inquiry, const shk_reading_t *reading);

void shk_batch_begin(shk_inquiry_t *inquiry);
bool shk_batch_can_seat(const shk_inquiry_t *inquiry, uint32_t node);

/* Adds the pair if both can be seated, and returns where its reading will be; else NULL. */
const shk_reading_t *shk_batch_add(shk_inquiry_t *inquiry, uint32_t first, uint32_t second);

/* Returns false once the inquiry has stopped. */
bool shk_batch_measure(shk_inquiry_t *inquiry, shk_probe_t purpose);

typedef bool shk_node_test_fn(const shk_inquiry_t *inquiry, uint32_t node);

/* A node that passes the test and can be seated: the nearest to `node` by number for a `turn` of
 * 0, the next nearest for 1, and so on, round again if there are too few. Neighbours by number are
 * the likeliest to share a switch. SHK_NO_NODE if there is none. */
uint32_t shk_batch_find_partner(const shk_inquiry_t *inquiry, uint32_t node, uint32_t turn,
                                shk_node_test_fn *test);

/* Records the conclusion with a copy of its nodes. A proven one changes their standing. */
void shk_inquiry_conclude(shk_inquiry_t *inquiry, const shk_conclusion_t *conclusion);

/* Adds a node to a group that has been concluded. */
void shk_inquiry_enlarge(shk_inquiry_t *inquiry, shk_conclusion_t *group, uint32_t node);

/* Drops the conclusions that a better explanation has replaced: those of these nodes themselves,
 * and of their links. */
void shk_inquiry_retract(shk_inquiry_t *inquiry, const uint32_t *nodes, uint32_t count);

/* Drops the unproven conclusions that say nothing: those of nodes that a proven one names, and all
 * of them if the inquiry was stopped before it could retest. */
void shk_inquiry_drop_idle_notes(shk_inquiry_t *inquiry);

/* Makes a failed reading the conclusion's evidence, unless it has one that says more. */
void shk_conclusion_cite(shk_conclusion_t *conclusion, const shk_reading_t *reading);

/* Counts a partner that is not yet among the witnesses. */
void shk_conclusion_add_witness(shk_conclusion_t *conclusion, uint32_t node);

SHK_END_DECLS

#endif
