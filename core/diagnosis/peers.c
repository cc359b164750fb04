#include "core/diagnosis/peers.h"

#include <math.h>
#include <stdlib.h>

#include "core/diagnosis/statistics.h"

enum {
  FEWEST_FOR_SCATTER = 5,
  CASES_FOR_A_DEVICE = 2,
  SAGS_TO_CONFIRM = 2,
  FEWEST_REPEATS = 3,
  MOST_REPEATS = 6,
  MOST_SPOILT = 3, /* reruns that were contended, or gave nothing */
};

#define SCATTERS_OUTSIDE_NOISE 3.0
#define QUIET_SPREAD 0.03
#define SPREADS_FOR_A_SHORT_TRIAL 3.0

typedef struct {
  shk_speed_t *speed;
  bool is_sag;
  bool is_open;
  double shortfall; /* the share of what it should have, at first */
  uint32_t repeats;
  uint32_t spoilt;
  float subject[MOST_REPEATS];
  float control[MOST_REPEATS];
} case_t;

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
static void nominate_kind(shk_speed_t *speeds, const size_t *order, size_t count, float *scratch) {
  const size_t typical = order[count / 2];
  const double reference = speeds[typical].first.value;
  for (size_t i = 0; i < count; i++) {
    scratch[i] = speeds[order[i]].first.value;
  }
  const double scatter = count >= FEWEST_FOR_SCATTER ? shk_log_scatter(scratch, count) : 0;
  const double noise = exp(-SCATTERS_OUTSIDE_NOISE * scatter);
  for (size_t i = 0; i < count / 2; i++) {
    shk_speed_t *speed = &speeds[order[i]];
    if (speed->first.value < reference * fmin(speed->tolerance, noise)) {
      speed->witness = typical;
    }
  }
}

/* Gives each suspect a witness other than itself. */
static shk_status_t nominate(shk_speed_t *speeds, size_t count) {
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
    speeds[i].witness = i;
    if (is_judged(&speeds[i])) {
      order[judged++] = i;
    }
  }
  qsort_r(order, judged, sizeof *order, by_kind_and_value, speeds);
  for (size_t first = 0, end = 0; first < judged; first = end) {
    while (end < judged && speeds[order[end]].kind == speeds[order[first]].kind) {
      end++;
    }
    nominate_kind(speeds, order + first, end - first, scratch);
  }
  free(order);
  free(scratch);
  return SHK_OK;
}

/* A sag also makes a device slow, and says more. */
static case_t open_case(shk_speed_t *speeds, size_t index) {
  shk_speed_t *speed = &speeds[index];
  const shk_speed_reading_t *first = &speed->first;
  case_t accused = {.speed = speed};
  if (is_judged(speed) && !first->contended && first->late < speed->sag_tolerance * first->early) {
    accused.is_open = accused.is_sag = true;
    speed->witness = index;
    speed->measured = first->late;
    speed->expected = first->early;
  } else if (speed->witness != index) {
    accused.is_open = true;
    speed->measured = first->value;
    speed->expected = speeds[speed->witness].first.value;
    accused.shortfall = speed->measured / speed->expected;
  }
  return accused;
}

/* A slow device is slow at most things, so only its worst are tried. */
static size_t open_cases(shk_speed_t *speeds, size_t count, case_t *cases) {
  size_t opened = 0;
  for (size_t i = 0, own = 0; i < count; i++) {
    own = i > 0 && speeds[i].device == speeds[i - 1].device ? own : opened;
    const case_t accused = open_case(speeds, i);
    if (accused.is_open && opened - own < CASES_FOR_A_DEVICE) {
      cases[opened++] = accused;
    } else if (accused.is_open) {
      size_t mildest = own;
      for (size_t k = own; k < opened; k++) {
        mildest = cases[k].shortfall > cases[mildest].shortfall ? k : mildest;
      }
      cases[mildest] = accused.shortfall < cases[mildest].shortfall ? accused : cases[mildest];
    }
  }
  return opened;
}

static void close_case(case_t *accused, shk_speed_verdict_t verdict) {
  accused->is_open = false;
  accused->speed->verdict = verdict;
}

/* A device that is still hot starts its rerun as slowly as it ended. */
static void weigh_sag(case_t *accused) {
  const shk_speed_t *speed = accused->speed;
  if (speed->again.late >= speed->sag_tolerance * fmaxf(speed->first.early, speed->again.early)) {
    close_case(accused, SHK_SPEED_FINE);
  } else if (++accused->repeats == SAGS_TO_CONFIRM) {
    close_case(accused, SHK_SPEED_SAGGING);
  }
}

static double log_spread(float *values, size_t count) {
  return log((double)shk_quantile(values, count, 1) / shk_quantile(values, count, 0));
}

/* The two sets of readings must lie further apart than either is wide. */
static void weigh_slowness(case_t *accused) {
  shk_speed_t *speed = accused->speed;
  const size_t count = accused->repeats;
  const double best = shk_quantile(accused->subject, count, 1);
  speed->measured = shk_median(accused->subject, count);
  speed->expected = shk_median(accused->control, count);
  const double gap = log(shk_quantile(accused->control, count, 0) / best);
  const double spread =
      fmax(log_spread(accused->subject, count), log_spread(accused->control, count));
  const bool matters = speed->measured < speed->tolerance * speed->expected;
  const bool is_last = count == MOST_REPEATS;
  const double needed = is_last ? spread : SPREADS_FOR_A_SHORT_TRIAL * fmax(spread, QUIET_SPREAD);
  if (best >= sqrtf(speed->tolerance) * speed->expected) {
    close_case(accused, SHK_SPEED_FINE);
  } else if (count >= FEWEST_REPEATS && matters && gap > needed) {
    close_case(accused, SHK_SPEED_SLOW);
  } else if (is_last) {
    close_case(accused, matters ? SHK_SPEED_UNSURE : SHK_SPEED_FINE);
  }
}

static bool is_clean(const shk_speed_reading_t *reading) {
  return reading->value > 0 && !reading->contended;
}

static void weigh(const shk_speed_t *speeds, case_t *accused) {
  const shk_speed_reading_t *subject = &accused->speed->again;
  const shk_speed_reading_t *control = &speeds[accused->speed->witness].again;
  if (!is_clean(subject) || !is_clean(control)) {
    if (++accused->spoilt == MOST_SPOILT) {
      close_case(accused, SHK_SPEED_UNSURE);
    }
  } else if (accused->is_sag) {
    weigh_sag(accused);
  } else {
    accused->subject[accused->repeats] = subject->value;
    accused->control[accused->repeats++] = control->value;
    weigh_slowness(accused);
  }
}

/* Returns whether any case is open. */
static bool summon(shk_speed_t *speeds, size_t count, const case_t *cases, size_t case_count) {
  for (size_t i = 0; i < count; i++) {
    speeds[i].wanted = false;
    speeds[i].again = (shk_speed_reading_t){0};
  }
  bool any = false;
  for (size_t i = 0; i < case_count; i++) {
    if (cases[i].is_open) {
      any = true;
      cases[i].speed->verdict = SHK_SPEED_UNSURE;
      cases[i].speed->wanted = true;
      speeds[cases[i].speed->witness].wanted = true;
    }
  }
  return any;
}

shk_status_t shk_peers_judge(shk_speed_t *speeds, size_t count, shk_rerun_fn *rerun,
                             void *context) {
  SHK_TRY(nominate(speeds, count));
  case_t *cases = calloc(count + 1, sizeof *cases);
  if (cases == NULL) {
    return SHK_ERR_NO_MEMORY;
  }
  const size_t case_count = open_cases(speeds, count, cases);
  while (summon(speeds, count, cases, case_count) && rerun(context, speeds, count)) {
    for (size_t i = 0; i < case_count; i++) {
      if (cases[i].is_open) {
        weigh(speeds, &cases[i]);
      }
    }
  }
  free(cases);
  return SHK_OK;
}
