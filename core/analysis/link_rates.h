/* Which links of a topology are narrower or slower than their like. */
#ifndef CORE_ANALYSIS_LINK_RATES_H
#define CORE_ANALYSIS_LINK_RATES_H

#include "core/config/topology_links.h"

SHK_BEGIN_DECLS

typedef void shk_degraded_link_fn(void *context, const shk_link_t *link, shk_link_rate_t expected);

/* Compares each link with those of its tier, and calls back for the degraded ones. Split ports, and
 * another generation of hardware, are not degraded. */
void shk_links_find_degraded(const shk_links_t *links, shk_degraded_link_fn *found, void *context);

SHK_END_DECLS

#endif
