#include "core/analysis/locate/conclude.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"
#include "core/base/array.h"

enum { MOST_FIGURES = 256, MOST_NOTES = 8, FEWEST_LINKS_FOR_A_CLUSTER = 16 };

static const shk_symptom_t symptoms[SHK_METRIC_COUNT] = {
    [SHK_METRIC_FAILURE] = SHK_SYMPTOM_UNREACHABLE,
    [SHK_METRIC_LOSS] = SHK_SYMPTOM_LATENCY,
    [SHK_METRIC_BANDWIDTH] = SHK_SYMPTOM_BANDWIDTH,
    [SHK_METRIC_LATENCY] = SHK_SYMPTOM_LATENCY,
    [SHK_METRIC_CORRUPTION] = SHK_SYMPTOM_CORRUPT};

void shk_report_add(shk_report_t *report, const shk_conclusion_t *conclusion) {
  shk_diagnosis_t *diagnosis = report->diagnosis;
  shk_conclusion_t *grown = shk_array_reserve(diagnosis->conclusions, &report->capacity,
                                              diagnosis->count + 1, sizeof *grown);
  diagnosis->conclusions = grown == NULL ? diagnosis->conclusions : grown;
  uint32_t *nodes = shk_engine_allocate(report->engine, conclusion->node_count, sizeof *nodes);
  if (grown == NULL || nodes == NULL || conclusion->node_count == 0) {
    report->engine->out_of_memory = report->engine->out_of_memory || grown == NULL;
    free(nodes);
    return;
  }
  memcpy(nodes, conclusion->nodes, conclusion->node_count * sizeof *nodes);
  grown[diagnosis->count] = *conclusion;
  grown[diagnosis->count].saved = !report->engine->is_live;
  grown[diagnosis->count++].nodes = nodes;
}

static double figure_of(shk_metric_t metric, double score) {
  return metric == SHK_METRIC_BANDWIDTH || score == 0 ? score : 1e9 / score;
}

static void add_partner(shk_conclusion_t *conclusion, uint32_t *is_counted, uint32_t partner) {
  if (is_counted[partner]++ == 0) {
    conclusion->partners++;
    if (conclusion->reference_peer_count < SHK_MAX_REFERENCE_PEERS) {
      conclusion->reference_peers[conclusion->reference_peer_count++] = partner;
    }
  }
}

/* Takes the figure and the partners from the part's bad readings that were taken in that way or a
 * later one. Returns whether there were any. */
static bool take_figures(const shk_engine_t *engine, const shk_verdict_t *verdict,
                         const shk_part_t *part, shk_taken_t from, shk_conclusion_t *conclusion) {
  float figures[MOST_FIGURES];
  size_t count = 0;
  uint32_t node_count = 0;
  const uint32_t *nodes = shk_part_nodes(engine, verdict, part, &node_count);
  for (uint32_t i = 0; i < 2 * node_count; i++) {
    const shk_observations_t *list = &engine->lists[nodes[i / 2]];
    const int side = (int)(i % 2);
    for (const shk_observation_t *seen = list->items; seen < list->items + list->count; seen++) {
      const shk_part_t *other = shk_verdict_node(verdict, seen->partner);
      if (seen->taken >= from && seen->grade[side] >= part->grade &&
          (part->sides >> side & 1U) != 0 &&
          (other == NULL || !other->is_proven || from == SHK_TAKEN_IN_SURVEY) &&
          shk_part_is_crossed(engine, verdict, part, nodes[i / 2], seen->partner)) {
        figures[count++ % MOST_FIGURES] =
            verdict->metric == SHK_METRIC_BANDWIDTH ? seen->rate[side] : seen->latency_ns;
        add_partner(conclusion, engine->marks, seen->partner);
      }
    }
  }
  memset(engine->marks, 0, engine->node_count * sizeof *engine->marks);
  if (verdict->metric != SHK_METRIC_FAILURE && verdict->metric != SHK_METRIC_CORRUPTION) {
    conclusion->measured = shk_median(figures, SHK_MIN(count, (size_t)MOST_FIGURES));
    conclusion->at_best =
        shk_quantile(figures, SHK_MIN(count, (size_t)MOST_FIGURES),
                     verdict->metric == SHK_METRIC_BANDWIDTH ? SHK_QUANTILE_AT_BEST : 0.5);
  }
  return count > 0;
}

static bool shows(const shk_reading_t *reading, shk_metric_t metric, const shk_part_t *part,
                  int end) {
  const bool corrupt = reading->corrupt[0] || reading->corrupt[1];
  if (part->is_from_counters) {
    return reading->port_events[end] != 0;
  }
  switch (metric) {
    case SHK_METRIC_FAILURE:
      return reading->outcome == SHK_READING_FAILED && !corrupt;
    case SHK_METRIC_LOSS:
      return reading->stalls > 0 && !corrupt;
    case SHK_METRIC_CORRUPTION:
      return corrupt;
    default:
      return metric == SHK_METRIC_BANDWIDTH && reading->outcome == SHK_READING_DONE && !corrupt &&
             reading->stalls == 0 && reading->port_events[0] + reading->port_events[1] == 0 &&
             part->scope != SHK_BLAME_NODE;
  }
}

/* The latest incident of this kind on the part itself. */
static uint32_t find_incident(const shk_report_t *report, const shk_verdict_t *verdict,
                              const shk_part_t *part) {
  const shk_engine_t *engine = report->engine;
  for (size_t i = report->incident_count; i-- > 0;) {
    const shk_reading_t *reading = &report->incidents[i];
    for (int end = 0; end < 2; end++) {
      const uint32_t node = reading->node[end];
      const uint32_t partner = reading->node[1 - end];
      const shk_part_t *other = shk_verdict_node(verdict, partner);
      const uint32_t id = part->scope == SHK_BLAME_GROUP
                              ? shk_level(engine, verdict, part->other)->group_of[node]
                              : node;
      if (part->scope == SHK_BLAME_ALL ||
          (id == part->id && (other == NULL || !other->is_proven || part->is_from_counters) &&
           shk_part_is_crossed(engine, verdict, part, node, partner))) {
        if (shows(reading, verdict->metric, part, end)) {
          return reading->incident;
        }
      }
    }
  }
  return 0;
}

static shk_conclusion_t describe(const shk_report_t *report, const shk_verdict_t *verdict,
                                 const shk_part_t *part) {
  const shk_engine_t *engine = report->engine;
  const bool has_direction = verdict->metric != SHK_METRIC_FAILURE;
  const shk_proof_t proof = engine->is_live ? SHK_PROOF_ALONE : SHK_PROOF_REPEATED;
  const bool is_path = part->scope == SHK_BLAME_GROUP || part->is_far_only;
  shk_conclusion_t conclusion = {
      .scope = part->is_far_only ? SHK_BLAME_GROUP : part->scope,
      .symptom = symptoms[verdict->metric],
      .proof = part->is_proven ? proof : SHK_PROOF_NONE,
      .sending = has_direction && (part->sides & 1U) != 0,
      .receiving = has_direction && (part->sides & 2U) != 0,
      .lossy = verdict->metric == SHK_METRIC_LOSS,
      .by_counters = part->is_from_counters,
      /* Lost packets and wrong bytes come by chance, even from a fault that is always there. */
      .intermittent = !is_path && part->has_worked && engine->is_live &&
                      (verdict->metric != SHK_METRIC_LOSS || part->is_from_counters) &&
                      verdict->metric != SHK_METRIC_CORRUPTION &&
                      (part->spells >= 2 || part->is_from_counters) &&
                      !(part->is_steady && part->share > 0.9),
      .some_paths = is_path && (!part->is_steady || part->is_far_only),
      .bad_share = part->share,
      .expected = figure_of(verdict->metric, is_path ? verdict->far_reference : verdict->reference),
      .incident = find_incident(report, verdict, part)};
  if (part->scope != SHK_BLAME_ALL &&
      !take_figures(engine, verdict, part, SHK_TAKEN_ALONE, &conclusion)) {
    (void)take_figures(engine, verdict, part, SHK_TAKEN_IN_SURVEY, &conclusion);
  }
  return conclusion;
}

static bool is_blamed_node(const shk_engine_t *engine, uint32_t node) {
  for (size_t i = 0; i < engine->verdict_count; i++) {
    const shk_part_t *part = shk_verdict_node(&engine->verdicts[i], node);
    if (part != NULL && part->is_proven && !part->is_far_only) {
      return true;
    }
  }
  return false;
}

/* Of the members, or of all nodes if there is no list; but not of those that are bad themselves. */
static void add_of_nodes(shk_report_t *report, shk_conclusion_t conclusion, const uint32_t *members,
                         uint32_t count) {
  const shk_engine_t *engine = report->engine;
  conclusion.nodes = shk_engine_allocate(report->engine, count, sizeof *conclusion.nodes);
  for (uint32_t i = 0; conclusion.nodes != NULL && i < count; i++) {
    const uint32_t node = members == NULL ? i : members[i];
    conclusion.nodes[conclusion.node_count] = node;
    conclusion.node_count += is_blamed_node(engine, node) || engine->lists[node].count == 0 ? 0 : 1;
  }
  if (conclusion.scope == SHK_BLAME_ALL && conclusion.node_count == 2 && conclusion.expected == 0) {
    conclusion.scope = SHK_BLAME_LINK;
  }
  if (conclusion.nodes != NULL) {
    shk_report_add(report, &conclusion);
  }
  free(conclusion.nodes);
}

static bool is_steady_group_of(const shk_part_t *part, uint32_t level) {
  return !part->is_dropped && part->scope == SHK_BLAME_GROUP && part->other == level &&
         part->is_steady && part->is_proven;
}

bool shk_verdict_leaves_one_group(const shk_engine_t *engine, const shk_verdict_t *verdict,
                                  const shk_part_t *part) {
  if (!is_steady_group_of(part, part->other)) {
    return false;
  }
  const shk_partition_t *level = shk_level(engine, verdict, part->other);
  uint32_t blamed = 0;
  uint32_t rest = 0;
  uint32_t largest = 0;
  for (uint32_t group = 0; group < level->count; group++) {
    const uint32_t number = verdict->part_of_group[part->other][group];
    if (number != 0 && is_steady_group_of(&verdict->parts[number - 1], part->other)) {
      blamed++;
    } else if (shk_group_size(level, group) > 1) {
      rest++;
      largest = shk_group_size(level, group);
    }
  }
  return blamed >= 2 && rest == 1 && !(level->is_inferred && 2 * largest > engine->node_count);
}

/* Hops and shared uplinks slow the crossings of a healthy tree too. A live run has measured alone,
 * and a topology shows like switches; saved readings without one have neither. */
static bool may_be_by_design(const shk_engine_t *engine, const shk_verdict_t *verdict,
                             const shk_part_t *part, const shk_conclusion_t *conclusion) {
  if (engine->is_live || !shk_metric_is_speed(verdict->metric) || engine->criteria->is_confirmed) {
    return false;
  }
  const bool is_rate = verdict->metric == SHK_METRIC_BANDWIDTH;
  const double at_best = figure_of(verdict->metric, conclusion->at_best);
  if (is_rate && verdict->is_crowded[0] && !part->is_bad_nearby && !conclusion->ambiguous) {
    return at_best >= SHK_SHARED_PATH * verdict->usual_in_a_crowd;
  }
  if (part->scope == SHK_BLAME_GROUP) {
    const double reference =
        is_rate || conclusion->ambiguous ? verdict->reference : verdict->far_reference;
    return (conclusion->ambiguous || shk_level(engine, verdict, part->other)->is_inferred) &&
           at_best >=
               reference * shk_tolerance_at_any_distance(engine, verdict, !conclusion->ambiguous);
  }
  /* A node that was paired with nobody on its leaf may be behind the same switch as a group. */
  for (const shk_part_t *group = verdict->parts; group < verdict->parts + verdict->part_count;
       group++) {
    if (part->scope == SHK_BLAME_NODE && !part->is_bad_nearby && group->scope == SHK_BLAME_GROUP &&
        group->level > 0 && engine->criteria->switches == NULL &&
        fabs(log(conclusion->at_best / group->level)) < -log(SHK_TOLERANCE_ACROSS_SWITCHES)) {
      return true;
    }
  }
  /* A node that is alone on its switch is further from all the others. */
  const shk_partition_t *leaves = &engine->levels[0];
  const bool has_leaf = engine->level_count > 0 && leaves->count > 1 &&
                        shk_group_size(leaves, leaves->group_of[part->id]) > 1;
  return verdict->metric == SHK_METRIC_LATENCY && engine->criteria->switches == NULL && !has_leaf &&
         (conclusion->measured - (1e9 / verdict->reference) < SHK_LATENCY_OF_MORE_HOPS_NS ||
          conclusion->measured * verdict->far_reference < 1e9 / SHK_TOLERANCE_BETWEEN_NODES);
}

static void conclude_group(shk_report_t *report, const shk_verdict_t *verdict, shk_part_t *part) {
  const shk_engine_t *engine = report->engine;
  const shk_partition_t *level = shk_level(engine, verdict, part->other);
  shk_part_t shown = *part;
  const bool is_one_of_all = shk_verdict_leaves_one_group(engine, verdict, part);
  if (is_one_of_all && report->strongest != SHK_NO_NODE &&
      level->group_of[report->strongest] == part->id) {
    for (shown.id = 0; verdict->part_of_group[part->other][shown.id] != 0 ||
                       shk_group_size(level, shown.id) < 2;) {
      shown.id++;
    }
  }
  shk_conclusion_t conclusion = describe(report, verdict, &shown);
  uint32_t count = 0;
  const uint32_t *members = shk_part_nodes(engine, verdict, &shown, &count);
  conclusion.ambiguous = shk_group_is_a_half(engine, level, count) && !is_one_of_all;
  if (is_one_of_all && report->strongest == SHK_NO_NODE) {
    for (const shk_part_t *earlier = verdict->parts; earlier < part; earlier++) {
      if (is_steady_group_of(earlier, part->other)) {
        return;
      }
    }
    conclusion.ambiguous = true;
    members = NULL;
    count = engine->node_count;
  }
  part->level = conclusion.at_best;
  part->is_by_design =
      may_be_by_design(engine, verdict, part, &conclusion) ||
      (members == NULL && !engine->is_live && shk_metric_is_speed(verdict->metric));
  conclusion.by_design = part->is_by_design;
  conclusion.proof = part->is_by_design ? SHK_PROOF_NONE : conclusion.proof;
  if (part->is_proven) {
    add_of_nodes(report, conclusion, members, count);
  }
}

/* Whether all the nodes of its leaf have the same fault, and too few others do for that to be
 * chance. Then the switch is the likelier cause. */
static bool is_whole_leaf(const shk_engine_t *engine, const shk_verdict_t *verdict, uint32_t node) {
  const shk_partition_t *leaves = &engine->levels[0];
  if (engine->level_count == 0 || leaves->is_inferred || leaves->count < 2) {
    return false;
  }
  double inside = 0;
  double outside = 0;
  for (uint32_t other = 0; other < engine->node_count; other++) {
    const shk_part_t *part = shk_verdict_node(verdict, other);
    const bool is_bad = part != NULL && part->is_proven && !part->is_far_only;
    if (leaves->group_of[other] == leaves->group_of[node] && !is_bad) {
      return false;
    }
    *(leaves->group_of[other] == leaves->group_of[node] ? &inside : &outside) += is_bad ? 1 : 0;
  }
  const double share = (outside + 1) / (engine->node_count - inside + 2);
  return inside >= 3 && leaves->count * pow(share, inside) < SHK_CHANCE_OF_A_WHOLE_LEAF;
}

static bool is_named_already(const shk_report_t *report, shk_symptom_t symptom, uint32_t node) {
  for (size_t i = 0; i < report->diagnosis->count; i++) {
    const shk_conclusion_t *earlier = &report->diagnosis->conclusions[i];
    for (uint32_t k = 0; earlier->scope == SHK_BLAME_GROUP && earlier->symptom == symptom &&
                         earlier->proof != SHK_PROOF_NONE && k < earlier->node_count;
         k++) {
      if (earlier->nodes[k] == node) {
        return true;
      }
    }
  }
  return false;
}

static void conclude_node(shk_report_t *report, const shk_verdict_t *verdict, shk_part_t *part) {
  const shk_engine_t *engine = report->engine;
  shk_conclusion_t conclusion = describe(report, verdict, part);
  conclusion.nodes = &part->id;
  conclusion.node_count = 1;
  if (part->is_proven && (part->is_far_only || is_whole_leaf(engine, verdict, part->id))) {
    if (is_named_already(report, conclusion.symptom, part->id) ||
        may_be_by_design(engine, verdict, part, &conclusion)) {
      return;
    }
    const shk_partition_t *leaves = &engine->levels[0];
    conclusion.scope = SHK_BLAME_GROUP;
    conclusion.inside_too = !part->is_far_only;
    if (engine->level_count > 0) {
      conclusion.nodes = leaves->members + leaves->first[leaves->group_of[part->id]];
      conclusion.node_count = shk_group_size(leaves, leaves->group_of[part->id]);
    }
  } else if (may_be_by_design(engine, verdict, part, &conclusion)) {
    part->is_by_design = conclusion.by_design = true;
    conclusion.proof = SHK_PROOF_NONE;
  }
  /* A node that was never seen well is not passed for want of proof. */
  if (!part->is_proven && !part->has_worked && engine->is_live && part->surplus > -SHK_GAIN_ALONE) {
    report->diagnosis->measured[part->id] = false;
  }
  if (part->is_proven || part->surplus > -SHK_GAIN_TO_TELL_APART) {
    shk_report_add(report, &conclusion);
  }
}

static void conclude_link(shk_report_t *report, const shk_verdict_t *verdict,
                          const shk_part_t *part) {
  shk_conclusion_t conclusion = describe(report, verdict, part);
  conclusion.nodes = (uint32_t[]){part->id, part->other};
  conclusion.node_count = 2;
  conclusion.ambiguous = report->engine->is_stopped && report->engine->node_count > 2;
  if (may_be_by_design(report->engine, verdict, part, &conclusion)) {
    conclusion.proof = SHK_PROOF_NONE;
  }
  shk_report_add(report, &conclusion);
}

/* The readings that no proven part explains. */
typedef struct {
  double all;
  double bad;
  double controls;
  double bad_controls;
  size_t pairs;
} rest_t;

/* Wrong data is never noise. Nor is a pair that only failed, or a reading that the caller has
 * confirmed. */
static bool needs_no_proof(const shk_engine_t *engine, const shk_verdict_t *verdict) {
  return verdict->metric == SHK_METRIC_CORRUPTION || engine->criteria->is_confirmed ||
         (verdict->metric == SHK_METRIC_FAILURE && !engine->is_live);
}

enum { HAS_WORKED = 4 };

/* Marks each later partner with the sides on which it has such a bad reading. */
static void mark_rest(const shk_engine_t *engine, const shk_verdict_t *verdict, uint32_t node,
                      rest_t *rest) {
  const shk_observations_t *list = &engine->lists[node];
  const bool is_noted = !needs_no_proof(engine, verdict) && shk_metric_is_speed(verdict->metric);
  for (const shk_observation_t *seen = list->items; seen < list->items + list->count; seen++) {
    if (seen->partner < node ||
        (verdict->part_count > 0 && shk_verdict_blames(engine, verdict, node, seen->partner))) {
      continue;
    }
    for (int side = 0; side < 2; side++) {
      const bool is_bad = seen->grade[side] >= (is_noted ? SHK_GRADE_DEEP : SHK_GRADE_LOW);
      const bool counts = seen->grade[side] != SHK_GRADE_NONE;
      rest->all += counts;
      rest->bad += is_bad;
      rest->controls += counts && seen->taken >= SHK_TAKEN_WATCHING;
      rest->bad_controls += is_bad && seen->taken >= SHK_TAKEN_WATCHING;
      if (is_bad) {
        engine->marks[seen->partner] |=
            shk_metric_sides(verdict->metric) == 1 ? SHK_BOTH_SIDES : 1U << side;
      } else if (counts && verdict->metric == SHK_METRIC_FAILURE) {
        engine->marks[seen->partner] |= HAS_WORKED;
      }
    }
  }
}

/* Counts them and, with a report, adds a finding or a note for each pair. */
static rest_t visit_rest(const shk_engine_t *engine, const shk_verdict_t *verdict,
                         shk_report_t *report) {
  rest_t rest = {0};
  size_t notes = 0;
  uint32_t *sides = engine->marks + engine->node_count;
  for (uint32_t node = 0; node < engine->node_count; node++) {
    const double before = rest.bad;
    mark_rest(engine, verdict, node, &rest);
    const shk_observations_t *list = &engine->lists[node];
    for (size_t i = 0;
         i < list->count && (rest.bad > before || verdict->metric == SHK_METRIC_FAILURE); i++) {
      const uint32_t partner = list->items[i].partner;
      sides[partner] |= engine->marks[partner];
      engine->marks[partner] = 0;
    }
    for (size_t i = 0;
         i < list->count && (rest.bad > before || verdict->metric == SHK_METRIC_FAILURE); i++) {
      const uint32_t partner = list->items[i].partner;
      const shk_part_t link = {
          .scope = SHK_BLAME_LINK,
          .id = node,
          .other = partner,
          .sides = sides[partner] & SHK_BOTH_SIDES,
          .grade = SHK_GRADE_LOW,
          .is_proven = needs_no_proof(engine, verdict) && sides[partner] < HAS_WORKED};
      sides[partner] = 0;
      rest.pairs += link.sides != 0 ? 1 : 0;
      if (report != NULL && link.sides != 0 && (link.is_proven || notes++ < MOST_NOTES)) {
        conclude_link(report, verdict, &link);
      }
    }
  }
  if (report != NULL && notes > MOST_NOTES) {
    report->diagnosis->passed_over += notes - MOST_NOTES;
  }
  return rest;
}

/* Whether so much is bad everywhere that no part stands out. */
static bool is_everywhere(const shk_engine_t *engine, const shk_verdict_t *verdict,
                          const rest_t *rest) {
  if (needs_no_proof(engine, verdict)) {
    return (rest->bad == rest->all && rest->pairs > 2) ||
           rest->pairs > SHK_MAX(engine->node_count, (uint32_t)FEWEST_LINKS_FOR_A_CLUSTER);
  }
  if (verdict->metric == SHK_METRIC_LOSS) {
    return rest->bad_controls >= 2 && 2 * rest->bad_controls > rest->controls &&
           2 * rest->bad > rest->all;
  }
  return verdict->metric == SHK_METRIC_FAILURE && rest->bad_controls >= 2 &&
         (engine->usual_rate == 0 ||
          (rest->pairs >= 4 && rest->bad > SHK_SHARE_THAT_MAY_FAIL * rest->all));
}

static void conclude_rest(shk_report_t *report, const shk_verdict_t *verdict) {
  const shk_engine_t *engine = report->engine;
  const bool is_speed = shk_metric_is_speed(verdict->metric);
  if (is_speed && engine->is_live) {
    return;
  }
  const rest_t rest = visit_rest(engine, verdict, NULL);
  if (is_everywhere(engine, verdict, &rest)) {
    const shk_part_t all = {.scope = SHK_BLAME_ALL,
                            .sides = SHK_BOTH_SIDES,
                            .is_proven = true,
                            .has_worked = rest.bad < rest.all,
                            .spells = 2,
                            .share = rest.bad / rest.all};
    shk_conclusion_t conclusion = describe(report, verdict, &all);
    conclusion.expected = 0;
    for (size_t i = 0; i < report->incident_count && conclusion.lossy; i++) {
      conclusion.measured =
          report->incidents[i].stalls > 0 ? report->incidents[i].latency_ns : conclusion.measured;
    }
    add_of_nodes(report, conclusion, NULL, engine->node_count);
  } else if (rest.pairs > 0 && verdict->metric != SHK_METRIC_LOSS &&
             !(is_speed && !needs_no_proof(engine, verdict) &&
               rest.bad > SHK_SHARE_SLOWED_BY_A_CROWD * rest.all && rest.pairs > MOST_NOTES)) {
    (void)visit_rest(engine, verdict, report);
  }
}

static void compare_with_expectation(shk_report_t *report, const shk_verdict_t *verdict) {
  const shk_engine_t *engine = report->engine;
  const bool is_rate = verdict->metric == SHK_METRIC_BANDWIDTH;
  const double typical = figure_of(verdict->metric, verdict->typical);
  const double expected =
      is_rate ? engine->criteria->expected_rate : engine->criteria->expected_latency_ns;
  *(is_rate ? &report->diagnosis->typical_rate : &report->diagnosis->typical_latency_ns) = typical;
  if (expected > 0 && typical > 0 && (is_rate ? typical < expected : typical > expected) &&
      !engine->is_stopped) {
    add_of_nodes(report,
                 (shk_conclusion_t){.scope = SHK_BLAME_ALL,
                                    .symptom = symptoms[verdict->metric],
                                    .proof = engine->is_live ? SHK_PROOF_ALONE : SHK_PROOF_REPEATED,
                                    .measured = typical,
                                    .expected = expected},
                 NULL, engine->node_count);
  }
}

/* Crossings that are all alike are no finding in saved readings, but the reader should know. */
static void note_slow_crossings(shk_report_t *report, const shk_verdict_t *verdict) {
  const shk_engine_t *engine = report->engine;
  if (verdict->metric == SHK_METRIC_BANDWIDTH && verdict->group_parts == 0 &&
      engine->criteria->switches == NULL &&
      verdict->far_reference < engine->criteria->bandwidth_tolerance * verdict->reference) {
    add_of_nodes(report,
                 (shk_conclusion_t){.scope = SHK_BLAME_ALL,
                                    .symptom = SHK_SYMPTOM_BANDWIDTH,
                                    .by_design = true,
                                    .measured = verdict->far_reference,
                                    .expected = verdict->reference},
                 NULL, engine->node_count);
  }
}

void shk_conclude(shk_report_t *report, shk_verdict_t *verdict) {
  static const shk_blame_scope_t order[] = {SHK_BLAME_GROUP, SHK_BLAME_NODE, SHK_BLAME_LINK};
  for (size_t turn = 0; turn < SHK_COUNT_OF(order); turn++) {
    for (size_t i = 0; i < verdict->part_count; i++) {
      shk_part_t *part = &verdict->parts[i];
      if (part->is_dropped || part->scope != order[turn]) {
        continue;
      }
      if (part->scope == SHK_BLAME_GROUP) {
        conclude_group(report, verdict, part);
      } else if (part->scope == SHK_BLAME_NODE) {
        conclude_node(report, verdict, part);
      } else if (part->is_proven ||
                 (report->engine->is_live && part->retests >= 3 && part->is_steady)) {
        conclude_link(report, verdict, part);
      }
    }
  }
  for (size_t i = 0; i < verdict->part_count; i++) {
    if (!verdict->parts[i].is_proven) {
      shk_verdict_drop(verdict, i);
    }
  }
  conclude_rest(report, verdict);
  if (shk_metric_is_speed(verdict->metric) && verdict->meets_expectation) {
    compare_with_expectation(report, verdict);
    note_slow_crossings(report, verdict);
  }
}

void shk_conclude_finish(shk_report_t *report) {
  shk_diagnosis_t *diagnosis = report->diagnosis;
  uint32_t *is_named = report->engine->marks;
  for (size_t i = 0; i < diagnosis->count; i++) {
    shk_conclusion_t *conclusion = &diagnosis->conclusions[i];
    for (uint32_t k = 0; k < conclusion->node_count && conclusion->proof != SHK_PROOF_NONE; k++) {
      is_named[conclusion->nodes[k]] = 1;
    }
    if (conclusion->lossy && conclusion->scope != SHK_BLAME_ALL) {
      conclusion->expected = diagnosis->typical_latency_ns;
    }
  }
  size_t kept = 0;
  for (size_t i = 0; i < diagnosis->count; i++) {
    const shk_conclusion_t *conclusion = &diagnosis->conclusions[i];
    if (conclusion->proof == SHK_PROOF_NONE &&
        (report->engine->is_stopped || is_named[conclusion->nodes[0]] != 0 ||
         is_named[conclusion->nodes[conclusion->node_count - 1]] != 0)) {
      free(conclusion->nodes);
    } else {
      diagnosis->conclusions[kept++] = *conclusion;
    }
  }
  diagnosis->count = kept;
}
