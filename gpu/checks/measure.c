#include "gpu/checks/measure.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/base/text.h"
#include "gpu/checks/contention.h"

enum { LEAST_ROUNDS = 3, DRILL_SLOWDOWN = 4, MAX_RATES = 2048 };

typedef struct {
  shk_station_t *station;
  shk_station_t *checker;
  const shk_workload_t *workload;
  shk_device_figure_t *figure;
  shk_tally_t first_wrong;
  uint64_t unchecked; /* comparisons that were asked for, and that no kernel made */
  double latest_rate;
  /* Spread evenly over the rounds, however many there are. */
  double rates[MAX_RATES];
  size_t rate_count;
  uint64_t rounds_per_rate;
} measurement_t;

static bool drills(const shk_station_t *station, shk_device_drill_t drill) {
  return station->request->drill == drill && station->request->drill_device == station->info.index;
}

static void clear_tally(shk_station_t *station) {
  *station->mirror = (shk_tally_t){0};
  station->host_tally = (shk_tally_t){0};
  station->due = 0;
  shk_device_copy(station->device, SHK_LANE_MAIN, station->tally, station->mirror,
                  sizeof(shk_tally_t));
}

/* In a float or a double, the bit is far above any rounding error. */
static shk_status_t corrupt(shk_station_t *owner, void *output, shk_error_t *error) {
  uint64_t *word = &owner->mirror->actual;
  shk_device_copy(owner->device, SHK_LANE_MAIN, word, output, sizeof(float));
  SHK_TRY(shk_device_wait(owner->device, error));
  *word ^= UINT64_C(1) << 30U;
  shk_device_copy(owner->device, SHK_LANE_MAIN, output, word, sizeof(float));
  return shk_device_wait(owner->device, error);
}

static shk_status_t time_work(measurement_t *measurement, uint64_t round, double *seconds,
                              shk_error_t *error) {
  shk_station_t *station = measurement->station;
  const shk_workload_t *workload = measurement->workload;
  const bool is_warm = measurement->figure->rounds != 0;
  /* The first round also loads libraries and kernels. */
  shk_station_await(station, station, !is_warm);
  const bool dawdles = drills(station, SHK_DEVICE_DRILL_SLOW) && !workload->is_erratic;
  shk_device_mark(station->device, SHK_MARK_START);
  for (int repeat = 0; repeat < (dawdles ? DRILL_SLOWDOWN : 1); repeat++) {
    workload->work(station, workload->context, round);
  }
  shk_device_mark(station->device, SHK_MARK_STOP);
  shk_station_await(station, station, false);
  if (is_warm) {
    shk_watch_tick(&station->watch, measurement->latest_rate, &station->result->health);
  }
  return shk_device_elapsed(station->device, seconds, error);
}

static shk_status_t do_work(measurement_t *measurement, uint64_t round, double *seconds,
                            shk_error_t *error) {
  shk_station_t *station = measurement->station;
  const shk_workload_t *workload = measurement->workload;
  shk_station_await(station, measurement->checker, measurement->figure->rounds == 0);
  clear_tally(measurement->checker);
  if (workload->prepare != NULL) {
    workload->prepare(station, workload->context, round);
  }
  if (!workload->takes_turns) {
    return time_work(measurement, round, seconds, error);
  }
  station->supervisor->take_turn(station->supervisor->context);
  const shk_status_t status = time_work(measurement, round, seconds, error);
  station->supervisor->end_turn(station->supervisor->context);
  return status;
}

static shk_status_t check_work(measurement_t *measurement, uint64_t round, shk_error_t *error) {
  shk_station_t *checker = measurement->checker;
  const shk_workload_t *workload = measurement->workload;
  shk_device_figure_t *figure = measurement->figure;
  shk_station_await(measurement->station, checker, false);
  if (figure->rounds == 0 && drills(measurement->station, SHK_DEVICE_DRILL_CORRUPT)) {
    SHK_TRY(corrupt(checker, workload->output, error));
  }
  workload->check(checker, workload->context, round);
  shk_device_copy(checker->device, SHK_LANE_MAIN, checker->mirror, checker->tally,
                  sizeof(shk_tally_t));
  SHK_TRY(shk_device_wait(checker->device, error));

  const uint64_t checked = checker->mirror->checked + checker->host_tally.checked;
  const uint64_t wrong = checker->mirror->wrong + checker->host_tally.wrong;
  const bool is_complete = checked == checker->due && checked != 0;
  if (wrong != 0 && figure->wrong == 0) {
    measurement->first_wrong = checker->mirror->wrong != 0 ? *checker->mirror : checker->host_tally;
  }
  measurement->unchecked += checker->due - SHK_MIN(checked, checker->due);
  figure->checked += checked;
  figure->wrong += wrong;
  figure->wrong_rounds += wrong != 0 || !is_complete ? 1 : 0;
  return SHK_OK;
}

static void record_rate(measurement_t *measurement, double seconds) {
  const double rate = seconds > 0 ? measurement->workload->amount / 1e9 / seconds : 0;
  shk_device_figure_t *figure = measurement->figure;
  measurement->latest_rate = rate;
  if (figure->rounds == 0) {
    return;
  }
  figure->best = fmax(figure->best, rate);
  if ((figure->rounds - 1) % measurement->rounds_per_rate != 0) {
    return;
  }
  if (measurement->rate_count == MAX_RATES) {
    measurement->rate_count /= 2;
    measurement->rounds_per_rate *= 2;
    for (size_t i = 0; i < measurement->rate_count; i++) {
      measurement->rates[i] = measurement->rates[2 * i];
    }
  }
  measurement->rates[measurement->rate_count++] = rate;
}

static shk_status_t run_round(measurement_t *measurement, shk_error_t *error) {
  const uint64_t round = measurement->station->rounds++;
  double seconds = 0;
  SHK_TRY(do_work(measurement, round, &seconds, error));
  SHK_TRY(check_work(measurement, round, error));
  record_rate(measurement, seconds);
  measurement->figure->rounds++;
  return SHK_OK;
}

static bool has_time_left(const shk_supervisor_t *supervisor, int64_t end_ns) {
  return shk_clock_ns() < end_ns &&
         (supervisor->has_enough == NULL || !supervisor->has_enough(supervisor->context));
}

static shk_status_t run_rounds(measurement_t *measurement, shk_error_t *error) {
  const shk_workload_t *workload = measurement->workload;
  const shk_device_info_t *info = &measurement->station->info;
  SHK_TRY(run_round(measurement, error));
  const shk_cpu_usage_t before = shk_cpu_usage("/proc/stat");
  const int64_t end_ns = shk_clock_ns() + workload->duration_ns;
  const uint64_t least = SHK_MAX(workload->least_rounds, (uint64_t)LEAST_ROUNDS);
  while (measurement->figure->rounds <= least ||
         has_time_left(measurement->station->supervisor, end_ns)) {
    SHK_TRY(run_round(measurement, error));
  }
  if (info->kind == SHK_DEVICE_CPU) {
    measurement->figure->contention =
        shk_contention(before, shk_cpu_usage("/proc/stat"), info->processors);
  }
  return SHK_OK;
}

static int compare_rates(const void *left, const void *right) {
  const double a = *(const double *)left;
  const double b = *(const double *)right;
  return (a > b) - (a < b);
}

static double sort_for_median(double *rates, size_t count) {
  qsort(rates, count, sizeof(*rates), compare_rates);
  return (rates[(count - 1) / 2] + rates[count / 2]) / 2;
}

static void summarise(measurement_t *measurement) {
  const size_t count = measurement->rate_count;
  if (count != 0) {
    const size_t quarter = SHK_MAX(count / 4, 1);
    measurement->figure->early = sort_for_median(measurement->rates, quarter);
    measurement->figure->late = sort_for_median(measurement->rates + count - quarter, quarter);
    measurement->figure->value = sort_for_median(measurement->rates, count);
  }
}

static void describe_example(const measurement_t *measurement, char *text, size_t size) {
  const shk_tally_t *example = &measurement->first_wrong;
  if (measurement->workload->unit == SHK_UNIT_BYTES) {
    const uint64_t offset = example->index * sizeof(uint64_t);
    shk_format_append(text, size,
                      " words, such as at address 0x%" PRIx64 " (offset %" PRIu64 "): 0x%016" PRIx64
                      " for 0x%016" PRIx64 ", bits 0x%" PRIx64,
                      (uint64_t)(uintptr_t)measurement->workload->output + offset, offset,
                      example->actual, example->expected, example->actual ^ example->expected);
    return;
  }
  double actual = 0;
  double expected = 0;
  memcpy(&actual, &example->actual, sizeof(actual));
  memcpy(&expected, &example->expected, sizeof(expected));
  shk_format_append(text, size, " elements, such as number %" PRIu64 ": %.17g for %.17g",
                    example->index, actual, expected);
}

/* The first figure that goes wrong gives the reason. */
static void report_wrong(const measurement_t *measurement, shk_device_result_t *result) {
  const shk_device_figure_t *figure = measurement->figure;
  if (figure->wrong_rounds == 0 || result->outcome == SHK_DEVICE_WRONG) {
    return;
  }
  result->outcome = SHK_DEVICE_WRONG;
  char *text = result->reason;
  const size_t size = sizeof(result->reason);
  shk_format(text, size, "%s", figure->metric);
  if (figure->peer >= 0) {
    shk_format_append(text, size, " to GPU %d", (int)figure->peer);
  }
  shk_format_append(text, size, ": %" PRIu64 " of %" PRIu64 " rounds wrong: ", figure->wrong_rounds,
                    figure->rounds);
  if (figure->wrong == 0) {
    shk_format_append(text, size,
                      "work was reported as done, but %" PRIu64 " values were never checked",
                      measurement->unchecked);
    return;
  }
  shk_format_append(text, size, "%" PRIu64 " of %" PRIu64, figure->wrong, figure->checked);
  describe_example(measurement, text, size);
}

shk_device_figure_t *shk_figure_add(shk_device_result_t *result, const shk_workload_t *workload) {
  if (result->figure_count == SHK_MAX_DEVICE_FIGURES) {
    return NULL;
  }
  shk_device_figure_t *figure = &result->figures[result->figure_count++];
  *figure = (shk_device_figure_t){
      .numa_node = workload->numa_node,
      .peer = workload->receiver != NULL ? (int32_t)workload->receiver->info.index : -1,
      .is_erratic = workload->is_erratic,
  };
  shk_format(figure->metric, sizeof(figure->metric), "%s", workload->metric);
  shk_format(figure->unit, sizeof(figure->unit), "%s",
             workload->unit == SHK_UNIT_BYTES ? "GB/s" : "GFLOP/s");
  if (workload->size != NULL) {
    shk_format(figure->size, sizeof(figure->size), "%s", workload->size);
  } else {
    shk_format(figure->size, sizeof(figure->size), "%" PRIu64 " bytes", workload->bytes);
  }
  return figure;
}

shk_status_t shk_measure(shk_station_t *station, const shk_workload_t *workload,
                         shk_error_t *error) {
  measurement_t measurement = {
      .station = station,
      .checker = workload->receiver != NULL ? workload->receiver : station,
      .workload = workload,
      .figure = shk_figure_add(station->result, workload),
      .rounds_per_rate = 1,
  };
  if (measurement.figure == NULL) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d figures", SHK_MAX_DEVICE_FIGURES);
  }
  const shk_status_t status = run_rounds(&measurement, error);
  summarise(&measurement);
  report_wrong(&measurement, station->result);
  if (status != SHK_OK) {
    shk_error_prefix(error, "%s", workload->metric);
    station->result->figure_count -= measurement.rate_count == 0 ? 1 : 0;
    return status;
  }
  shk_station_await(station, station, true); /* what follows may free most of the memory */
  return SHK_OK;
}
