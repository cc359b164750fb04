/* Says where the nodes of each finding are plugged in. */
#ifndef CORE_REPORT_CABLING_PLACES_H
#define CORE_REPORT_CABLING_PLACES_H

#include "core/config/topology_links.h"
#include "core/model/result.h"

SHK_BEGIN_DECLS

typedef struct {
  shk_result_t *result;
  const shk_topology_t *topology;
  const shk_hostlist_t *nodes; /* the result's whole nodes */
  shk_texts_t nics;            /* of the rails that were used; "" for one that is not known */
} shk_cabling_t;

/* Fills in the leaf and the switch port, unless the finding has them. */
void shk_cabling_place(const shk_cabling_t *cabling, shk_finding_t *finding);

/* The same from these links, for each of which it gives a leaf and a port in order. */
void shk_cabling_place_at(const shk_link_t *links, size_t count, shk_finding_t *finding);

SHK_END_DECLS

#endif
