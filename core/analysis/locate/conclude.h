/* Turns verdicts into conclusions. */
#ifndef CORE_ANALYSIS_LOCATE_CONCLUDE_H
#define CORE_ANALYSIS_LOCATE_CONCLUDE_H

#include "core/analysis/locate/engine.h"

typedef struct {
  shk_engine_t *engine;
  shk_diagnosis_t *diagnosis;
  size_t capacity;
  shk_reading_t *incidents; /* the readings that the prober can say more about */
  size_t incident_count;
  size_t incident_capacity;
  uint32_t strongest; /* a node of the one switch that load showed to be well, or SHK_NO_NODE */
} shk_report_t;

/* Adds the conclusion with a copy of its nodes. */
void shk_report_add(shk_report_t *report, const shk_conclusion_t *conclusion);

double shk_figure_of(shk_metric_t metric, double score);

shk_conclusion_t shk_part_describe(const shk_report_t *report, const shk_verdict_t *verdict,
                                   const shk_part_t *part);

bool shk_node_is_blamed(const shk_engine_t *engine, uint32_t node);

/* Of the members, or of all nodes if there is no list; but not of those that are bad themselves. */
void shk_report_add_of_nodes(shk_report_t *report, shk_conclusion_t conclusion,
                             const uint32_t *members, uint32_t count);

/* Hops and shared uplinks slow the crossings of a healthy tree too. A live run has measured alone,
 * and a topology shows like switches; saved readings without one have neither. */
bool shk_part_may_be_by_design(const shk_engine_t *engine, const shk_verdict_t *verdict,
                               const shk_part_t *part, const shk_conclusion_t *conclusion);

void shk_conclude_link(shk_report_t *report, const shk_verdict_t *verdict, const shk_part_t *part);

/* Judges the readings that no proven part explains. */
void shk_conclude_rest(shk_report_t *report, const shk_verdict_t *verdict);

/* Call right after shk_explain(), while the readings have this verdict's grades. */
void shk_conclude(shk_report_t *report, shk_verdict_t *verdict);

/* Drops the notes that a finding makes needless. */
void shk_conclude_finish(shk_report_t *report);

/* Whether the part is one of several steadily bad switches that leave only one of their level.
 * Every crossing is then bad, whichever switch is the healthy one. */
bool shk_verdict_leaves_one_group(const shk_engine_t *engine, const shk_verdict_t *verdict,
                                  const shk_part_t *part);

#endif
