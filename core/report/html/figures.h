/* The data that the page's script draws, condensed so that the page stays small at any size of
 * cluster. Each function returns NULL for lack of memory. */
#ifndef CORE_REPORT_HTML_FIGURES_H
#define CORE_REPORT_HTML_FIGURES_H

#include "core/report/json_tools.h"
#include "core/report/maps/pair_maps.h"
#include "core/report/result.h"

SHK_BEGIN_DECLS

json_t *shk_figures(const shk_result_t *result, const shk_pair_maps_t *maps);

/* Its parts. */
json_t *shk_figures_of_pairs(const shk_pair_maps_t *maps);
json_t *shk_figures_of_collectives(const json_t *rows);
json_t *shk_figures_of_devices(const json_t *rows);
json_t *shk_figures_of_burn(const shk_result_t *result, const json_t *rows);

/* The numbers as a text: little-endian, in base64. */
json_t *shk_figures_pack(const uint16_t *numbers, size_t count);

SHK_END_DECLS

#endif
