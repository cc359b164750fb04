/* The first figures were measured once, with other pairs or devices running. A slowdown becomes a
 * finding only if it repeats when measured alone. */
#include "core/analysis/baseline/family_comparison.h"

enum { PARTS_OF_A_CLUSTER = 6, PARTNERS = 3 };

static double measure(const shk_family_comparison_t *state, const shk_matches_t *matches,
                      const shk_match_t *match, const shk_match_t *partner) {
  const shk_remeasure_t *remeasure = state->remeasure;
  return shk_series_value(matches->series,
                          remeasure->measure(remeasure->context, matches->series, match->now,
                                             partner == NULL ? SHK_NO_HOST : partner->now->host));
}

static bool is_good(const shk_matches_t *matches, const shk_match_t *match, double score) {
  const shk_limit_t limit = shk_match_limit(matches, match, match->before);
  return shk_score_is_good(&limit, score);
}

/* Picks a partner that is fast enough for `match` to reach its baseline speed: fast now or, when
 * the whole cluster is suspect, fast in the baseline. `turn` rotates among a few. NULL if there is
 * none. */
static const shk_match_t *find_partner(const shk_matches_t *matches, const shk_match_t *match,
                                       size_t turn, bool by_baseline) {
  const shk_match_t *found[PARTNERS] = {NULL};
  size_t count = 0;
  for (size_t step = 1; step < matches->count && count < PARTNERS; step++) {
    const shk_match_t *other =
        &matches->items[((size_t)(match - matches->items) + step) % matches->count];
    const bool is_fit = by_baseline ? is_good(matches, match, other->before)
                                    : !other->slowed && is_good(matches, match, other->now->best);
    if (is_fit && !other->explained) {
      found[count++] = other;
    }
  }
  return count == 0 ? NULL : found[turn % count];
}

/* Picks one of the matches that slowed, spreading the turns over the cluster. For a collective it
 * is always the largest size. */
static const shk_match_t *pick(const shk_matches_t *matches, size_t turn) {
  const size_t skipped = matches->series->family == SHK_FAMILY_COLLECTIVES
                             ? 0
                             : turn * SHK_MAX(matches->count / PARTS_OF_A_CLUSTER, (size_t)1);
  for (size_t i = 0; i < matches->count; i++) {
    const shk_match_t *match =
        &matches->items[matches->count - 1 - ((skipped + i) % matches->count)];
    if (match->slowed && !match->explained) {
      return match;
    }
  }
  return NULL;
}

/* A slow reading counts only if a peer, measured just after it, still reaches its baseline. */
static bool peer_is_still_fast(const shk_family_comparison_t *state, const shk_matches_t *matches,
                               const shk_match_t *peer) {
  const shk_match_t *partner = peer == NULL ? NULL : find_partner(matches, peer, 0, false);
  if (peer == NULL || (partner == NULL && state->family == SHK_FAMILY_NETWORK)) {
    return true;
  }
  return is_good(matches, peer, measure(state, matches, peer, partner));
}

shk_confirm_state_t shk_confirm_slowdown(const shk_family_comparison_t *state,
                                         const shk_matches_t *matches, const shk_match_t *suspect,
                                         double *share_left) {
  const bool of_cluster = suspect == NULL;
  shk_confirm_t confirmation = {.state = SHK_CONFIRM_OPEN};
  for (uint32_t turn = 0; confirmation.state == SHK_CONFIRM_OPEN; turn++) {
    const shk_match_t *match = of_cluster ? pick(matches, turn) : suspect;
    if (match == NULL) {
      return SHK_CONFIRM_UNSURE;
    }
    const shk_limit_t limit = shk_match_limit(matches, match, match->before);
    if (turn == 2 * shk_confirm_most_repeats(limit.rule)) { /* too many were unusable */
      return SHK_CONFIRM_UNSURE;
    }
    const shk_match_t *peer = find_partner(matches, match, of_cluster ? 0 : turn, of_cluster);
    const double score = measure(state, matches, match, peer);
    shk_confirm_clear_if_good(&confirmation, &limit, score);
    if (confirmation.state == SHK_CONFIRM_OPEN && score > 0 &&
        (of_cluster || peer_is_still_fast(state, matches, peer))) {
      shk_confirm_add(&confirmation, &limit, (float)(score / match->before), 1);
    }
  }
  *share_left = confirmation.measured;
  return confirmation.state;
}
