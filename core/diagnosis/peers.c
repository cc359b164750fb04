#include "core/diagnosis/peers.h"

#include <math.h>
#include <stdlib.h>

#include "core/diagnosis/statistics.h"

enum {
  FEWEST_FOR_SPREAD = 5,
  SUSPECTS_PER_DEVICE = 2,
  SAGS_TO_CONFIRM = 2,
  FEWEST_REPEATS = 3,
  MOST_REPEATS = 6,
  MAX_UNUSABLE = 3, /* reruns that were contended, or gave nothing */
};

#define SIGMAS_OUTSIDE_NOISE 3.0
#define QUIET_RANGE 0.03
#define RANGES_FOR_AN_EARLY_VERDICT 3.0

typedef struct {
  shk_speed_t *speed;
  bool is_sag;
  bool is_open;
  double shortfall; /* its first reading, as a share of the expected one */
  uint32_t repeats;
  uint32_t unusable;
  float subject[MOST_REPEATS];
  float control[MOST_REPEATS];
} suspect_t;

static bool is_judged(const shk_speed_t *speed) {
  return speed->tolerance > 0 && speed->first.value > 0;
}

static int by_kind_and_value(const void *left, const void *right, void *context) {
  const shk_speed_t *a = (const shk_speed_t *)context + *(const size_t *)left;
  const shk_speed_t *b = (const shk_speed_t *)context + *(const size_t *)right;
  if (a->kind != b->kind) {
    return a->kind < b->kind ? -1 : 1;
  }
  return (a->first.value > b->first.value) - (a->first.value < b->first.value);
}

/* `order` lists the speeds of one kind, slowest first. */
static void find_suspects_of_kind(shk_speed_t *speeds, const size_t *order, size_t count,
                                  float *scratch) {
  const size_t typical = order[count / 2];
  const double reference = speeds[typical].first.value;
  for (size_t i = 0; i < count; i++) {
    scratch[i] = speeds[order[i]].first.value;
  }
  const double spread = count >= FEWEST_FOR_SPREAD ? shk_log_spread(scratch, count) : 0;
  const double noise = exp(-SIGMAS_OUTSIDE_NOISE * spread);
  for (size_t i = 0; i < count / 2; i++) {
    shk_speed_t *speed = &speeds[order[i]];
    if (speed->first.value < reference * fmin(speed->tolerance, noise)) {
      speed->reference_peer = typical;
    }
  }
}

/* Gives each suspect a reference peer other than itself. */
static shk_status_t find_suspects(shk_speed_t *speeds, size_t count) {
  size_t *order = calloc(count + 1, sizeof *order);
  float *scratch = calloc(count + 1, sizeof *scratch);
  if (order == NULL || scratch == NULL) {
    free(order);
    free(scratch);
    return SHK_ERR_NO_MEMORY;
  }
  size_t judged = 0;
  for (size_t i = 0; i < count; i++) {
    speeds[i].verdict = SHK_SPEED_FINE;
    speeds[i].reference_peer = i;
    if (is_judged(&speeds[i])) {
      order[judged++] = i;
    }
  }
  qsort_r(order, judged, sizeof *order, by_kind_and_value, speeds);
  for (size_t first = 0, end = 0; first < judged; first = end) {
    while (end < judged && speeds[order[end]].kind == speeds[order[first]].kind) {
      end++;
    }
    find_suspects_of_kind(speeds, order + first, end - first, scratch);
  }
  free(order);
  free(scratch);
  return SHK_OK;
}

/* A sagging device is also slow, so the sag is tested in preference. */
static suspect_t make_suspect(shk_speed_t *speeds, size_t index) {
  shk_speed_t *speed = &speeds[index];
  const shk_speed_reading_t *first = &speed->first;
  suspect_t suspected = {.speed = speed};
  if (is_judged(speed) && !first->contended && first->late < speed->sag_tolerance * first->early) {
    suspected.is_open = suspected.is_sag = true;
    speed->reference_peer = index;
    speed->measured = first->late;
    speed->expected = first->early;
  } else if (speed->reference_peer != index) {
    suspected.is_open = true;
    speed->measured = first->value;
    speed->expected = speeds[speed->reference_peer].first.value;
    suspected.shortfall = speed->measured / speed->expected;
  }
  return suspected;
}

/* A slow device is slow at most things, so only its worst speeds are retested. */
static size_t list_suspects(shk_speed_t *speeds, size_t count, suspect_t *suspect_list) {
  size_t opened = 0;
  for (size_t i = 0, own = 0; i < count; i++) {
    own = i > 0 && speeds[i].device == speeds[i - 1].device ? own : opened;
    const suspect_t suspected = make_suspect(speeds, i);
    if (suspected.is_open && opened - own < SUSPECTS_PER_DEVICE) {
      suspect_list[opened++] = suspected;
    } else if (suspected.is_open) {
      size_t mildest = own;
      for (size_t k = own; k < opened; k++) {
        mildest = suspect_list[k].shortfall > suspect_list[mildest].shortfall ? k : mildest;
      }
      suspect_list[mildest] =
          suspected.shortfall < suspect_list[mildest].shortfall ? suspected : suspect_list[mildest];
    }
  }
  return opened;
}

static void set_verdict(suspect_t *suspected, shk_speed_verdict_t verdict) {
  suspected->is_open = false;
  suspected->speed->verdict = verdict;
}

/* A device that is still hot starts its rerun as slowly as it ended. */
static void evaluate_sag(suspect_t *suspected) {
  const shk_speed_t *speed = suspected->speed;
  if (speed->again.late >= speed->sag_tolerance * fmaxf(speed->first.early, speed->again.early)) {
    set_verdict(suspected, SHK_SPEED_FINE);
  } else if (++suspected->repeats == SAGS_TO_CONFIRM) {
    set_verdict(suspected, SHK_SPEED_SAGGING);
  }
}

static double log_range(float *values, size_t count) {
  return log((double)shk_quantile(values, count, 1) / shk_quantile(values, count, 0));
}

/* The gap between the two sets of readings must exceed the range of either. */
static void evaluate_slowness(suspect_t *suspected) {
  shk_speed_t *speed = suspected->speed;
  const size_t count = suspected->repeats;
  const double best = shk_quantile(suspected->subject, count, 1);
  speed->measured = shk_median(suspected->subject, count);
  speed->expected = shk_median(suspected->control, count);
  const double gap = log(shk_quantile(suspected->control, count, 0) / best);
  const double range =
      fmax(log_range(suspected->subject, count), log_range(suspected->control, count));
  const bool matters = speed->measured < speed->tolerance * speed->expected;
  const bool is_last = count == MOST_REPEATS;
  const double needed = is_last ? range : RANGES_FOR_AN_EARLY_VERDICT * fmax(range, QUIET_RANGE);
  if (best >= sqrtf(speed->tolerance) * speed->expected) {
    set_verdict(suspected, SHK_SPEED_FINE);
  } else if (count >= FEWEST_REPEATS && matters && gap > needed) {
    set_verdict(suspected, SHK_SPEED_SLOW);
  } else if (is_last) {
    set_verdict(suspected, matters ? SHK_SPEED_UNSURE : SHK_SPEED_FINE);
  }
}

static bool is_clean(const shk_speed_reading_t *reading) {
  return reading->value > 0 && !reading->contended;
}

static void evaluate(const shk_speed_t *speeds, suspect_t *suspected) {
  const shk_speed_reading_t *subject = &suspected->speed->again;
  const shk_speed_reading_t *control = &speeds[suspected->speed->reference_peer].again;
  if (!is_clean(subject) || !is_clean(control)) {
    if (++suspected->unusable == MAX_UNUSABLE) {
      set_verdict(suspected, SHK_SPEED_UNSURE);
    }
  } else if (suspected->is_sag) {
    evaluate_sag(suspected);
  } else {
    suspected->subject[suspected->repeats] = subject->value;
    suspected->control[suspected->repeats++] = control->value;
    evaluate_slowness(suspected);
  }
}

/* Marks the speeds to measure again. Returns whether there are any. */
static bool request_reruns(shk_speed_t *speeds, size_t count, const suspect_t *suspect_list,
                           size_t suspect_count) {
  for (size_t i = 0; i < count; i++) {
    speeds[i].wanted = false;
    speeds[i].again = (shk_speed_reading_t){0};
  }
  bool any = false;
  for (size_t i = 0; i < suspect_count; i++) {
    if (suspect_list[i].is_open) {
      any = true;
      suspect_list[i].speed->verdict = SHK_SPEED_UNSURE;
      suspect_list[i].speed->wanted = true;
      speeds[suspect_list[i].speed->reference_peer].wanted = true;
    }
  }
  return any;
}

shk_status_t shk_peers_judge(shk_speed_t *speeds, size_t count, shk_rerun_fn *rerun,
                             void *context) {
  SHK_TRY(find_suspects(speeds, count));
  suspect_t *suspect_list = calloc(count + 1, sizeof *suspect_list);
  if (suspect_list == NULL) {
    return SHK_ERR_NO_MEMORY;
  }
  const size_t suspect_count = list_suspects(speeds, count, suspect_list);
  while (request_reruns(speeds, count, suspect_list, suspect_count) &&
         rerun(context, speeds, count)) {
    for (size_t i = 0; i < suspect_count; i++) {
      if (suspect_list[i].is_open) {
        evaluate(speeds, &suspect_list[i]);
      }
    }
  }
  free(suspect_list);
  return SHK_OK;
}
