/* What is drawn from the pairs once they are all written: the page, and the terminal's heat map. */
#ifndef CLI_COORDINATOR_PAGE_AND_MAPS_H
#define CLI_COORDINATOR_PAGE_AND_MAPS_H

#include "cli/coordinator/run.h"

SHK_BEGIN_DECLS

/* Has the pairs kept for the heat maps, if the run will save or show any. */
void shk_heat_maps_prepare(shk_run_t *run);

/* Adds to the result which switch each node hangs on, if there is a topology. */
void shk_heat_maps_record_switches(shk_run_t *run);

/* Makes the page if there is a folder. On a terminal, adds the heat map to the result's tables and
 * to `drawing`. */
void shk_heat_maps_draw(shk_run_t *run, shk_text_t *page, shk_text_t *drawing);

/* On a terminal, says where the page is. */
void shk_heat_maps_point_to_page(const shk_run_t *run);

SHK_END_DECLS

#endif
