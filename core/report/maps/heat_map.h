/* A small heat map of each rail, for a terminal. */
#ifndef CORE_REPORT_MAPS_HEAT_MAP_H
#define CORE_REPORT_MAPS_HEAT_MAP_H

#include "core/report/maps/pair_maps.h"

SHK_BEGIN_DECLS

typedef struct {
  uint32_t columns; /* no line is wider */
  bool colour;      /* without it, the text is plain ASCII */
} shk_screen_t;

/* Shows bandwidth, or latency where a rail has none. Rails stand side by side where they fit.
 * Appends nothing for fewer than three hosts, whose figures say as much. */
void shk_heat_map_show(const shk_result_t *result, const shk_pair_maps_t *maps, shk_screen_t screen,
                       shk_text_t *out);

SHK_END_DECLS

#endif
