/* The first figures were taken side by side, and once. Only what repeats alone is a finding. */
#include <math.h>

#include "core/baseline/hearing.h"
#include "core/diagnosis/statistics.h"

enum { MOST_REPEATS = 12, REPEATS = 6, REPEATS_ON_DEVICES = 3, PARTNERS = 3 };

static size_t repeats_for(const shk_matches_t *matches) {
  if (matches->track->family == SHK_FAMILY_DEVICES) {
    return REPEATS_ON_DEVICES;
  }
  return matches->tolerance.is_crowded ? MOST_REPEATS : REPEATS;
}

static double measure(const shk_hearing_t *hearing, const shk_matches_t *matches,
                      const shk_match_t *match, const shk_match_t *partner) {
  const shk_examiner_t *examiner = hearing->examiner;
  return shk_track_value(matches->track,
                         examiner->measure(examiner->context, matches->track, match->now,
                                           partner == NULL ? SHK_NO_HOST : partner->now->host));
}

static bool is_good(const shk_matches_t *matches, const shk_match_t *match, double score) {
  return score >= shk_good_line(&matches->tolerance, match->before);
}

/* The next after `match`, or some `turn`s later, that could show it at its former speed: one that
 * is as fast now or, if all are under suspicion, was so then. NULL if there is none. */
static const shk_match_t *find_partner(const shk_matches_t *matches, const shk_match_t *match,
                                       size_t turn, bool by_its_past) {
  const shk_match_t *found[PARTNERS] = {NULL};
  size_t count = 0;
  for (size_t step = 1; step < matches->count && count < PARTNERS; step++) {
    const shk_match_t *other =
        &matches->items[((size_t)(match - matches->items) + step) % matches->count];
    const bool is_fit = by_its_past ? is_good(matches, match, other->before)
                                    : !other->slowed && is_good(matches, match, other->now->best);
    if (is_fit && !other->excused) {
      found[count++] = other;
    }
  }
  return count == 0 ? NULL : found[turn % count];
}

/* `shares` are of what each subject had before. */
static shk_retrial_t weigh(const shk_matches_t *matches, const shk_match_t *match, float *shares,
                           size_t count, double *share_left) {
  if (count < repeats_for(matches)) {
    return SHK_RETRIAL_UNSURE;
  }
  *share_left = shk_median(shares, count);
  const double noise = shk_log_scatter(shares, count) / sqrt((double)count);
  if (*share_left * match->before >= shk_tolerance_line(&matches->tolerance, match->before)) {
    return SHK_RETRIAL_CLEARED;
  }
  return shk_is_clear_fall(&matches->tolerance, match->before, *share_left * match->before,
                           fmax(noise, match->noise))
             ? SHK_RETRIAL_CONFIRMED
             : SHK_RETRIAL_UNSURE;
}

/* Those that slowed, spread over the cluster; of a collective, always its largest size. */
static const shk_match_t *pick(const shk_matches_t *matches, size_t turn) {
  const size_t skipped = matches->track->family == SHK_FAMILY_COLLECTIVES
                             ? 0
                             : turn * SHK_MAX(matches->count / REPEATS, (size_t)1);
  for (size_t i = 0; i < matches->count; i++) {
    const shk_match_t *match =
        &matches->items[matches->count - 1 - ((skipped + i) % matches->count)];
    if (match->slowed && !match->excused) {
      return match;
    }
  }
  return NULL;
}

shk_retrial_t shk_retry_all(const shk_hearing_t *hearing, const shk_matches_t *matches,
                            double *share_left) {
  const size_t repeats = repeats_for(matches);
  const shk_match_t *match = NULL;
  float shares[MOST_REPEATS] = {0};
  size_t count = 0;
  for (size_t turn = 0; turn < 2 * repeats && count < repeats; turn++) {
    match = pick(matches, turn);
    if (match == NULL) {
      continue;
    }
    const double score = measure(hearing, matches, match, find_partner(matches, match, 0, true));
    if (score > 0 && is_good(matches, match, score)) {
      return SHK_RETRIAL_CLEARED;
    }
    if (score > 0) {
      shares[count++] = (float)(score / match->before);
    }
  }
  return match == NULL ? SHK_RETRIAL_UNSURE : weigh(matches, match, shares, count, share_left);
}

/* A slow reading counts only if, just after it, a peer still does as well as it used to. */
static bool peer_holds_up(const shk_hearing_t *hearing, const shk_matches_t *matches,
                          const shk_match_t *peer) {
  const shk_match_t *partner = peer == NULL ? NULL : find_partner(matches, peer, 0, false);
  if (peer == NULL || (partner == NULL && hearing->family == SHK_FAMILY_NETWORK)) {
    return true;
  }
  return is_good(matches, peer, measure(hearing, matches, peer, partner));
}

shk_retrial_t shk_retry_one(const shk_hearing_t *hearing, const shk_matches_t *matches,
                            const shk_match_t *match, double *score) {
  const size_t repeats = repeats_for(matches);
  float shares[MOST_REPEATS] = {0};
  size_t count = 0;
  for (size_t turn = 0; turn < 2 * repeats && count < repeats; turn++) {
    const shk_match_t *peer = find_partner(matches, match, turn, false);
    const double own = measure(hearing, matches, match, peer);
    if (is_good(matches, match, own)) {
      return SHK_RETRIAL_CLEARED;
    }
    if (own > 0 && peer_holds_up(hearing, matches, peer)) {
      shares[count++] = (float)(own / match->before);
    }
  }
  double share_left = 0;
  const shk_retrial_t verdict = weigh(matches, match, shares, count, &share_left);
  *score = share_left * match->before;
  return verdict;
}
