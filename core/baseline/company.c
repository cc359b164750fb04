/* A node's network figure is as much its partners' as its own. So in a merge, only the nodes that
 * were measured with it can show that a fall is its own, however well the other runs did. */
#include <stdlib.h>

#include "core/baseline/hearing.h"

/* With two, there is no third to tell which end it is. */
enum { FEWEST_FOR_A_CULPRIT = 3 };

typedef struct {
  size_t slowed;
  size_t steady;
} company_t;

void shk_hearing_weigh_company(const shk_hearing_t *hearing, const shk_matches_t *matches) {
  if (hearing->family != SHK_FAMILY_NETWORK || !matches->track->is_mixed) {
    return;
  }
  company_t *runs = calloc((size_t)hearing->now.tracks.run_count + 1, sizeof *runs);
  if (runs == NULL) {
    hearing->outcome->held.out_of_memory = true;
    return;
  }
  for (size_t i = 0; i < matches->count; i++) {
    const shk_match_t *match = &matches->items[i];
    company_t *run = &runs[match->now->from.run];
    run->slowed += match->slowed && !match->excused ? 1 : 0;
    run->steady += !match->slowed && !match->excused ? 1 : 0;
  }
  for (size_t i = 0; i < matches->count; i++) {
    shk_match_t *match = &matches->items[i];
    const company_t *run = &runs[match->now->from.run];
    match->fell_with_its_run = run->slowed > 1 && run->slowed > run->steady;
    match->lacks_witness = run->steady == 0 || match->now->from.hosts < FEWEST_FOR_A_CULPRIT;
  }
  free(runs);
}
