/* The first figures were measured once, with other pairs or devices running. A slowdown becomes a
 * finding only if it repeats when measured alone. */
#include <math.h>

#include "core/baseline/family_comparison.h"
#include "core/diagnosis/statistics.h"

enum { MOST_REPEATS = 12, REPEATS = 6, REPEATS_ON_DEVICES = 3, PARTNERS = 3 };

static size_t repeats_for(const shk_matches_t *matches) {
  if (matches->series->family == SHK_FAMILY_DEVICES) {
    return REPEATS_ON_DEVICES;
  }
  return matches->tolerance.shares_cpus ? MOST_REPEATS : REPEATS;
}

static double measure(const shk_family_comparison_t *state, const shk_matches_t *matches,
                      const shk_match_t *match, const shk_match_t *partner) {
  const shk_remeasure_t *remeasure = state->remeasure;
  return shk_series_value(matches->series,
                          remeasure->measure(remeasure->context, matches->series, match->now,
                                             partner == NULL ? SHK_NO_HOST : partner->now->host));
}

static bool is_good(const shk_matches_t *matches, const shk_match_t *match, double score) {
  return score >= shk_good_threshold(&matches->tolerance, match->before);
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

/* Each of `shares` is a new reading divided by its baseline. */
static shk_confirmation_t decide(const shk_matches_t *matches, const shk_match_t *match,
                                 float *shares, size_t count, double *share_left) {
  if (count < repeats_for(matches)) {
    return SHK_CONFIRMATION_UNSURE;
  }
  *share_left = shk_median(shares, count);
  const double noise = shk_log_spread(shares, count) / sqrt((double)count);
  if (*share_left * match->before >= shk_tolerance_threshold(&matches->tolerance, match->before)) {
    return SHK_CONFIRMATION_CLEARED;
  }
  return shk_is_significant_drop(&matches->tolerance, match->before, *share_left * match->before,
                                 fmax(noise, match->noise))
             ? SHK_CONFIRMATION_CONFIRMED
             : SHK_CONFIRMATION_UNSURE;
}

/* Picks one of the matches that slowed, spreading the turns over the cluster. For a collective it
 * is always the largest size. */
static const shk_match_t *pick(const shk_matches_t *matches, size_t turn) {
  const size_t skipped = matches->series->family == SHK_FAMILY_COLLECTIVES
                             ? 0
                             : turn * SHK_MAX(matches->count / REPEATS, (size_t)1);
  for (size_t i = 0; i < matches->count; i++) {
    const shk_match_t *match =
        &matches->items[matches->count - 1 - ((skipped + i) % matches->count)];
    if (match->slowed && !match->explained) {
      return match;
    }
  }
  return NULL;
}

shk_confirmation_t shk_confirm_cluster_slowdown(const shk_family_comparison_t *state,
                                                const shk_matches_t *matches, double *share_left) {
  const size_t repeats = repeats_for(matches);
  const shk_match_t *match = NULL;
  float shares[MOST_REPEATS] = {0};
  size_t count = 0;
  for (size_t turn = 0; turn < 2 * repeats && count < repeats; turn++) {
    match = pick(matches, turn);
    if (match == NULL) {
      continue;
    }
    const double score = measure(state, matches, match, find_partner(matches, match, 0, true));
    if (score > 0 && is_good(matches, match, score)) {
      return SHK_CONFIRMATION_CLEARED;
    }
    if (score > 0) {
      shares[count++] = (float)(score / match->before);
    }
  }
  return match == NULL ? SHK_CONFIRMATION_UNSURE
                       : decide(matches, match, shares, count, share_left);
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

shk_confirmation_t shk_confirm_slowdown(const shk_family_comparison_t *state,
                                        const shk_matches_t *matches, const shk_match_t *match,
                                        double *score) {
  const size_t repeats = repeats_for(matches);
  float shares[MOST_REPEATS] = {0};
  size_t count = 0;
  for (size_t turn = 0; turn < 2 * repeats && count < repeats; turn++) {
    const shk_match_t *peer = find_partner(matches, match, turn, false);
    const double own = measure(state, matches, match, peer);
    if (is_good(matches, match, own)) {
      return SHK_CONFIRMATION_CLEARED;
    }
    if (own > 0 && peer_is_still_fast(state, matches, peer)) {
      shares[count++] = (float)(own / match->before);
    }
  }
  double share_left = 0;
  const shk_confirmation_t verdict = decide(matches, match, shares, count, &share_left);
  *score = share_left * match->before;
  return verdict;
}
