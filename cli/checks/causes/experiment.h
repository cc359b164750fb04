/* What the experiments share: two hosts, and the traffic between them. */
#ifndef CLI_CHECKS_CAUSES_EXPERIMENT_H
#define CLI_CHECKS_CAUSES_EXPERIMENT_H

#include "cli/coordinator/network/network.h"
#include "core/base/clock.h"
#include "transport/checks/datagrams/datagrams.h"

/* After this long on one kind of experiment, the remaining findings get no cause. */
#define SHK_EXPERIMENTS_NS (2 * SHK_SECOND)

typedef struct {
  shk_run_t *run;
  uint32_t hosts[2];
  uint64_t rails; /* a bit for each of the network's that takes part */
  uint32_t ports[2];
  uint32_t mtus[2]; /* on the first of those rails */
} shk_experiment_t;

/* The caller has filled in the first three fields. False if the hosts cannot take part, and it is
 * then closed already. */
bool shk_experiment_open(shk_experiment_t *experiment);
void shk_experiment_close(const shk_experiment_t *experiment);

/* Sends packets of that size from one end to the other or, for 0 bytes, broadcasts. False if either
 * rank failed. */
bool shk_experiment_send(const shk_experiment_t *experiment, int sender, uint32_t bytes,
                         shk_datagrams_result_t *out);

/* Whether a pair test works between different rails of the two hosts. It needs no opening, and
 * replaces their endpoints. */
bool shk_experiment_connects(const shk_experiment_t *experiment, uint32_t own_rail,
                             uint32_t partners_rail);

/* The index that one end has for a rail of the network. */
uint32_t shk_experiment_own_rail(const shk_experiment_t *experiment, int end, uint32_t rail);

/* The index of the finding's rail in the network, or SHK_NO_RAIL. */
uint32_t shk_experiment_rail_of(const shk_run_t *run, const shk_finding_t *finding);

/* A host other than `except` that has those rails and is no part of the finding; if possible, of no
 * finding. SHK_NO_HOST if there is none. */
uint32_t shk_experiment_partner(const shk_run_t *run, const shk_finding_t *finding, uint64_t rails,
                                uint32_t except);

/* The experiments, on the findings from `first` on. */
void shk_find_swapped_rails(shk_run_t *run, size_t first);
void shk_find_mtu_faults(shk_run_t *run, size_t first);

#endif
