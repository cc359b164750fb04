/* The diagnosis of readings that cannot be taken again. What a retest would confirm must repeat
 * within the data. The model is that of a live run. */
#ifndef CORE_ANALYSIS_LOCATE_SAVED_H
#define CORE_ANALYSIS_LOCATE_SAVED_H

#include "core/analysis/locate/diagnosis.h"

SHK_BEGIN_DECLS

/* Small, since there are millions. The two nodes differ. */
typedef struct {
  uint16_t from;
  uint16_t to;
  float score; /* bytes, or one-way trips, a second; 0 if the transfer failed */
} shk_sample_t;

/* Samples that are alike: one figure, of one message size. */
typedef struct {
  shk_symptom_t symptom;  /* bandwidth or latency */
  bool meets_expectation; /* whether the criteria's expected figure is meant for this size */
  shk_sample_t *samples;
  size_t count;
} shk_sample_series_t;

/* All that is known of one rail. */
typedef struct {
  uint32_t node_count;
  const shk_sample_series_t *series; /* by priority; the failures belong in the first */
  size_t series_count;
  const shk_sample_t *corrupt; /* transfers that delivered wrong data */
  size_t corrupt_count;
} shk_saved_rail_t;

/* Fails only for lack of memory. Free the diagnosis either way. Its `passed_over` counts the notes
 * that were left out. */
shk_status_t shk_diagnose_saved(const shk_saved_rail_t *rail, const shk_criteria_t *criteria,
                                shk_diagnosis_t *out);

SHK_END_DECLS

#endif
