/* What a supplier will ask for, in the evidence of a finding. */
#ifndef CLI_CHECKS_INVENTORY_EVIDENCE_H
#define CLI_CHECKS_INVENTORY_EVIDENCE_H

#include "core/model/result.h"
#include "gpu/node/counters.h"

/* The GPU or NIC of this node that the finding is about, or NULL. */
const shk_part_t *shk_evidence_find_part(const shk_finding_t *finding,
                                         const shk_inventory_t *inventory);

/* Whether this part of the node is among the finding's "parts", or is the PCI device, port or
 * interface of one that is. */
bool shk_evidence_has_part(const shk_finding_t *finding, const char *node, const shk_part_t *part);

/* Whether the finding has this PCI address or UUID in its evidence or its message. */
bool shk_evidence_mentions(const shk_finding_t *finding, const char *identity);

/* The PCI address of the NIC among the finding's "parts", or "". */
const char *shk_evidence_nic(const shk_finding_t *finding);

/* The part's name as a rail: "mlx5_2" for the port "mlx5_2:1", and "" if it is no port or
 * interface. */
void shk_evidence_rail(shk_part_kind_t kind, const char *name, char *rail, size_t size);

/* Whether the part is the port or interface of the rail with that name. */
bool shk_evidence_is_rail(const shk_part_t *part, const char *name);

/* Adds the node and the part, which may be NULL, to "parts". */
void shk_evidence_add_identity(shk_pool_t *pool, shk_finding_t *finding, const char *node,
                               const shk_inventory_t *inventory, const shk_part_t *part);

/* Adds it to "counters". */
void shk_evidence_add_rise(shk_pool_t *pool, shk_finding_t *finding, const char *node,
                           const shk_counter_increase_t *rise);

#endif
