/* The analysis of one series of saved samples: its state, its stages, and their shared functions.
 *
 * A stage divides the nodes into parts (switches, groups, or single nodes), and marks some as
 * suspects. It compares each suspect's samples with other nodes against the samples among those
 * other nodes. */
#ifndef CORE_ANALYSIS_LOCATE_SAVED_ANALYSIS_H
#define CORE_ANALYSIS_LOCATE_SAVED_ANALYSIS_H

#include "core/analysis/locate/saved.h"
#include "core/analysis/locate/state.h"
#include "core/analysis/thresholds.h"

SHK_BEGIN_DECLS

#define SHK_FAILED_SHARE 1e-9F

typedef struct {
  uint32_t part;       /* in this stage, or SHK_NO_NODE */
  uint32_t zone;       /* samples between zones cross something that is already explained */
  uint32_t last_query; /* the number of the last query that counted it */
  bool suspect;        /* in this stage */
  bool in_fast_group;  /* it is fast within a group, so healthy itself */
} shk_analysis_node_t;

typedef struct {
  shk_diagnosis_state_t *state;
  const shk_sample_series_t *series;
  shk_analysis_node_t *nodes;
  /* Each sample as a share of what pairs at its distance score at best; 0 once it is set aside. */
  float *shares;
  float *scratch;   /* room for one value a sample */
  double tolerance; /* the share of its like below which something is slow */
  double step;      /* the same for pairs that may be at different distances */
  double detour;    /* what the slowest group scores with the rest; 0 if there is no group */
  bool sparse;      /* most pairs were not measured */
  uint32_t zones;
  uint32_t query_count;
  uint32_t notes;
} shk_analysis_t;

/* The samples that enter or leave each part. */
typedef struct {
  size_t *ends;
  uint32_t *samples;
} shk_samples_by_part_t;

typedef enum { SHK_WAY_BOTH, SHK_WAY_OUT, SHK_WAY_IN, SHK_WAY_COUNT } shk_way_t;

typedef struct {
  uint32_t part;
  shk_way_t way;
  bool without_suspects;
  bool subsample; /* a few hundred, evenly spread, are enough to find suspects */
  bool as_scores; /* and not as shares */
} shk_sample_query_t;

typedef struct {
  size_t count; /* of the values, which are in the analysis's scratch */
  uint32_t members;
  uint32_t partners;
} shk_sample_counts_t;

/* The samples among nodes that are not suspects. */
typedef struct {
  size_t count;
  float quartiles[3];
  float best;
  double spread;      /* on the high side where the samples are few */
  double part_spread; /* between whole parts, where the stage knows it */
  float *dips;        /* those that are not good, in ascending order */
  size_t dip_count;
} shk_peer_statistics_t;

/* False if memory ran out. Free them either way. */
bool shk_samples_by_part_make(shk_analysis_t *analysis, uint32_t part_count,
                              shk_samples_by_part_t *samples_by_part);
void shk_samples_by_part_free(shk_samples_by_part_t *samples_by_part);
shk_sample_counts_t shk_samples_by_part_gather(shk_analysis_t *analysis,
                                               const shk_samples_by_part_t *samples_by_part,
                                               shk_sample_query_t query);

/* Leaves in the scratch as many of its values as a quantile needs, and returns that count. */
size_t shk_analysis_subsample(shk_analysis_t *analysis, size_t count);

/* A latency has no direction, and so only the first way. */
shk_way_t shk_analysis_ways(const shk_analysis_t *analysis);

/* The caller frees the dips. */
shk_peer_statistics_t shk_peer_statistics(shk_analysis_t *analysis);

/* How many of the peers' samples are about as low as that, or lower. */
size_t shk_peers_as_low(const shk_analysis_t *analysis, const shk_peer_statistics_t *peers,
                        double share);

/* Whether that many independent samples this low are unlikely, by chance, in any of that many
 * candidates. */
bool shk_peers_rule_out_chance(const shk_analysis_t *analysis, const shk_peer_statistics_t *peers,
                               double share, size_t samples, size_t candidates);

typedef struct {
  const shk_samples_by_part_t *samples_by_part;
  const shk_peer_statistics_t *peers;
  double tolerance;
  uint32_t part_count;
  uint32_t fewest_members; /* of a part, that must have taken part */
} shk_outlier_test_t;

/* False if the part is not slow. Otherwise fills in all of the candidate but its scope and nodes,
 * with no proof if chance or noise could explain it, and gives the part's median share. */
bool shk_outlier_test_run(shk_analysis_t *analysis, const shk_outlier_test_t *outlier_test,
                          uint32_t part, shk_conclusion_t *candidate, double *share);

/* Records the candidate, unless it is a note beyond the limit. */
void shk_analysis_conclude(shk_analysis_t *analysis, shk_conclusion_t *candidate);

/* Concludes it of a part's nodes, and sets aside the samples that leave them. */
void shk_analysis_conclude_group(shk_analysis_t *analysis, uint32_t part,
                                 shk_conclusion_t *candidate);

/* Sets aside the samples that the conclusions so far explain. */
void shk_analysis_set_aside(shk_analysis_t *analysis);

/* Sets the shares. Returns whether the whole tree is slower across its switches than extra hops
 * explain; shk_analysis_keep_near() then leaves only the samples within a switch. */
bool shk_analysis_normalise(shk_analysis_t *analysis);
void shk_analysis_keep_near(shk_analysis_t *analysis);

/* The stages, in their order. */
void shk_analysis_switches(shk_analysis_t *analysis);
void shk_analysis_groups(shk_analysis_t *analysis);
void shk_analysis_nodes(shk_analysis_t *analysis);
void shk_analysis_links(shk_analysis_t *analysis);

SHK_END_DECLS

#endif
