#include "core/analysis/link_rates.h"

#include "core/analysis/thresholds.h"

enum { RATE_COUNT = (SHK_LINK_MOST_LANES + 1) * SHK_LINK_SPEED_COUNT };

/* The links of one tier that have one rate. */
typedef struct {
  shk_link_rate_t rate;
  size_t count;
  bool has_split;
  bool has_usual;
} class_t;

typedef struct {
  class_t classes[RATE_COUNT];
  size_t count;
} tier_t;

static size_t index_of(shk_link_rate_t rate) {
  return ((size_t)rate.lanes * SHK_LINK_SPEED_COUNT) + rate.speed;
}

/* No hardware is built for one lane, so any number of such links are degraded. */
static bool may_be_by_design(const tier_t *tier, const shk_link_t *link) {
  const class_t *own = &tier->classes[index_of(link->rate)];
  const bool is_generation = own->count >= SHK_LEAST_LINKS_OF_A_GENERATION &&
                             own->count * SHK_GENERATION_OF_LINKS_ONE_IN >= tier->count;
  return link->rate.lanes > 1 && (is_generation || own->has_split || link->has_usual_rate);
}

/* The largest class that is faster, or NULL. In a small run it may be no larger than the link's
 * own, and must then be what its switches have. */
static const class_t *reference_for(const tier_t *tier, const shk_link_t *link) {
  const class_t *own = &tier->classes[index_of(link->rate)];
  const class_t *best = NULL;
  for (const class_t *other = tier->classes; other < tier->classes + RATE_COUNT; other++) {
    if (shk_link_rate_gbps(other->rate) > shk_link_rate_gbps(link->rate) &&
        (best == NULL || other->count > best->count)) {
      best = other;
    }
  }
  const bool outweighs = best != NULL && (best->count > own->count || link->rate.lanes == 1 ||
                                          (own->count == 1 && best->has_usual));
  return outweighs ? best : NULL;
}

static void count_tier(const shk_links_t *links, uint32_t number, tier_t *tier) {
  for (size_t i = 0; i < links->count; i++) {
    const shk_link_t *link = &links->items[i];
    if (link->tier == number) {
      class_t *own = &tier->classes[index_of(link->rate)];
      own->rate = link->rate;
      own->count++;
      own->has_split = own->has_split || link->is_split;
      own->has_usual = own->has_usual || link->has_usual_rate;
      tier->count++;
    }
  }
}

void shk_links_find_degraded(const shk_links_t *links, shk_degraded_link_fn *found, void *context) {
  size_t judged = 0;
  for (uint32_t number = 0; judged < links->count; number++) {
    tier_t tier = {0};
    count_tier(links, number, &tier);
    for (size_t i = 0; i < links->count; i++) {
      const shk_link_t *link = &links->items[i];
      const class_t *reference =
          link->tier != number || may_be_by_design(&tier, link) ? NULL : reference_for(&tier, link);
      if (reference != NULL) {
        found(context, link, reference->rate);
      }
    }
    judged += tier.count;
  }
}
