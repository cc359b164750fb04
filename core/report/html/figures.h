/* The data that the page's script draws, condensed so that the page stays small at any size of
 * cluster.  */
#ifndef CORE_REPORT_HTML_FIGURES_H
#define CORE_REPORT_HTML_FIGURES_H

#include "core/model/result.h"
#include "core/report/maps/pair_maps.h"

SHK_BEGIN_DECLS

shk_value_t shk_figures(shk_pool_t *pool, const shk_result_t *result, const shk_pair_maps_t *maps);

/* Its members. */
shk_value_t shk_figures_of_pairs(shk_pool_t *pool, const shk_pair_maps_t *maps);
shk_value_t shk_figures_of_collectives(shk_pool_t *pool, const shk_result_t *result);
shk_value_t shk_figures_of_devices(shk_pool_t *pool, const shk_result_t *result);
shk_value_t shk_figures_of_burn(shk_pool_t *pool, const shk_result_t *result);

/* The numbers as a text: little-endian, in base64. They are NULL if the pool ran out. */
shk_value_t shk_figures_pack(shk_pool_t *pool, const char *key, const uint16_t *numbers,
                             size_t count);

SHK_END_DECLS

#endif
