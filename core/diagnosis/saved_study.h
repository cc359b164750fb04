/* The study of one series of saved samples: its state, its stages, and the means that they share.
 *
 * A stage divides the nodes into parts (switches, groups, or single nodes), marks some as suspects,
 * and tries each on its samples with nodes that are not, against the samples among those. */
#ifndef CORE_DIAGNOSIS_SAVED_STUDY_H
#define CORE_DIAGNOSIS_SAVED_STUDY_H

#include "core/diagnosis/inquiry.h"
#include "core/diagnosis/saved.h"

SHK_BEGIN_DECLS

#define SHK_FAILED_SHARE 1e-9F
#define SHK_AT_BEST 0.9 /* a quantile that one lucky sample in ten does not decide */

typedef struct {
  uint32_t part;    /* in this stage, or SHK_NO_NODE */
  uint32_t zone;    /* samples between zones cross something that is already explained */
  uint32_t met_in;  /* the number of the last gathering that counted it */
  bool suspect;     /* in this stage */
  bool has_company; /* it is fast within a group, so well in itself */
} shk_study_node_t;

typedef struct {
  shk_inquiry_t *inquiry;
  const shk_series_t *series;
  shk_study_node_t *nodes;
  /* Each sample as a share of what pairs at its distance score at best; 0 once it is set aside. */
  float *shares;
  float *scratch;   /* room for one value a sample */
  double tolerance; /* the share of its like below which something is slow */
  double step;      /* the same for pairs that may be at different distances */
  double detour;    /* what the slowest group scores with the rest; 0 if there is no group */
  bool sparse;      /* most pairs were not measured */
  uint32_t zones;
  uint32_t gatherings;
  uint32_t notes;
} shk_study_t;

/* The samples that enter or leave each part. */
typedef struct {
  size_t *ends;
  uint32_t *samples;
} shk_dossiers_t;

typedef enum { SHK_WAY_BOTH, SHK_WAY_OUT, SHK_WAY_IN, SHK_WAY_COUNT } shk_way_t;

typedef struct {
  uint32_t part;
  shk_way_t way;
  bool without_suspects;
  bool at_a_glance; /* a few hundred, spread over all, are enough to nominate by */
  bool as_scores;   /* and not as shares */
} shk_query_t;

typedef struct {
  size_t count; /* of the values, which are in the study's scratch */
  uint32_t members;
  uint32_t partners;
} shk_gathering_t;

/* The samples among nodes that are not suspects. */
typedef struct {
  size_t count;
  float quartiles[3];
  float best;
  double scatter; /* on the high side where the samples are few */
  double spread;  /* of whole parts, where the stage knows it */
  float *dips;    /* those that are not good, in ascending order */
  size_t dip_count;
} shk_peers_t;

/* False if memory ran out. Free them either way. */
bool shk_dossiers_make(shk_study_t *study, uint32_t part_count, shk_dossiers_t *dossiers);
void shk_dossiers_free(shk_dossiers_t *dossiers);
shk_gathering_t shk_dossiers_gather(shk_study_t *study, const shk_dossiers_t *dossiers,
                                    shk_query_t query);

/* Leaves in the scratch as many of its values as a quantile needs, and returns that count. */
size_t shk_study_thin_out(shk_study_t *study, size_t count);

/* A latency has no direction, and so only the first way. */
shk_way_t shk_study_ways(const shk_study_t *study);

/* The caller frees the dips. */
shk_peers_t shk_peers_make(shk_study_t *study);

/* How many of the peers' samples are about as low as that, or lower. */
size_t shk_peers_as_low(const shk_study_t *study, const shk_peers_t *peers, double share);

/* Whether that many independent samples, so low, are unlikely in any of so many candidates. */
bool shk_peers_rule_out_luck(const shk_study_t *study, const shk_peers_t *peers, double share,
                             size_t samples, size_t candidates);

typedef struct {
  const shk_dossiers_t *dossiers;
  const shk_peers_t *peers;
  double tolerance;
  uint32_t part_count;
  uint32_t fewest_members; /* of a part, that must have taken part */
} shk_court_t;

/* False if the part is not slow. Otherwise fills in all of the charge but its culprit and nodes,
 * with no proof if luck or noise could explain it, and gives the part's usual share. */
bool shk_court_try(shk_study_t *study, const shk_court_t *court, uint32_t part,
                   shk_conclusion_t *charge, double *share);

/* Records the charge, unless it is one note too many. */
void shk_study_conclude(shk_study_t *study, shk_conclusion_t *charge);

/* Concludes it of a part's nodes, and sets aside the samples that leave them. */
void shk_study_conclude_group(shk_study_t *study, uint32_t part, shk_conclusion_t *charge);

/* Sets aside the samples that the conclusions so far explain. */
void shk_study_set_aside(shk_study_t *study);

/* Sets the shares. Returns whether the whole tree is slower across its switches than a healthy step
 * would make it; shk_study_keep_near() then leaves only the samples within a switch. */
bool shk_study_level(shk_study_t *study);
void shk_study_keep_near(shk_study_t *study);

/* The stages, in their order. */
void shk_study_switches(shk_study_t *study);
void shk_study_groups(shk_study_t *study);
void shk_study_nodes(shk_study_t *study);
void shk_study_links(shk_study_t *study);

SHK_END_DECLS

#endif
