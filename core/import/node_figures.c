#include "core/import/node_figures.h"

#include <math.h>

#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"

enum { SENDER = 1, RECEIVER = 2 };

static const struct {
  shk_symptom_t symptom;
  unsigned ends; /* which ends of a pair a sample counts for */
  const char *metric;
  const char *unit;
} views[] = {
    {SHK_SYMPTOM_BANDWIDTH, SENDER, "tx", "GB/s"},
    {SHK_SYMPTOM_BANDWIDTH, RECEIVER, "rx", "GB/s"},
    {SHK_SYMPTOM_LATENCY, SENDER | RECEIVER, "latency", "us"},
};

typedef struct {
  shk_result_t *result;
  shk_pool_t pool;
  size_t *ends; /* for each host, where its scores end */
  float *scores;
} tally_t;

/* Samples with a faulty partner are left out, unless every host is faulty. */
static bool counts(const tally_t *tally, uint32_t own, uint32_t partner, bool any_partner) {
  return own != partner && (any_partner || tally->result->hosts[partner].blame != SHK_HOST_FAULTY);
}

/* One pass of a counting sort by host: advances each host's end for each of its scores, and stores
 * the score unless `scores` is NULL. */
static void bucket_scores(const tally_t *tally, const shk_sample_set_t *sample_set, unsigned ends,
                          float *scores) {
  uint32_t sound = 0;
  for (uint32_t host = 0; host < tally->result->host_count; host++) {
    sound += tally->result->hosts[host].blame == SHK_HOST_FAULTY ? 0 : 1;
  }
  for (size_t i = 0; i < sample_set->count; i++) {
    const shk_sample_t *sample = &sample_set->samples[i];
    const uint32_t hosts[] = {sample->from, sample->to};
    for (unsigned end = 0; end < 2 && sample->score > 0; end++) {
      if ((ends >> end & 1U) != 0 && counts(tally, hosts[end], hosts[1 - end], sound == 0)) {
        const size_t place = tally->ends[hosts[end]]++;
        if (scores != NULL) {
          scores[place] = sample->score;
        }
      }
    }
  }
}

static shk_host_figure_t summary_of(const char *host, shk_symptom_t symptom, float *scores,
                                    size_t count) {
  const bool is_time = symptom == SHK_SYMPTOM_LATENCY;
  const double median = shk_median(scores, count);
  const double best = shk_quantile(scores, count, SHK_QUANTILE_AT_BEST);
  const double spread = round(shk_log_spread(scores, count) * 1e3) / 1e3;
  return (shk_host_figure_t){host, is_time ? 1e6 / median : median / 1e9,
                             is_time ? 1e6 / best : best / 1e9, spread, (int64_t)count};
}

static shk_host_figures_t hosts_of(tally_t *tally, const shk_sample_set_t *sample_set,
                                   unsigned ends) {
  shk_result_t *result = tally->result;
  for (uint32_t host = 0; host < result->host_count; host++) {
    tally->ends[host] = 0;
  }
  bucket_scores(tally, sample_set, ends, NULL);
  size_t first = 0;
  for (uint32_t host = 0; host < result->host_count; host++) {
    const size_t count = tally->ends[host];
    tally->ends[host] = first;
    first += count;
  }
  bucket_scores(tally, sample_set, ends, tally->scores);
  shk_host_figures_t hosts = {0};
  first = 0;
  for (uint32_t host = 0; host < result->host_count; host++) {
    const size_t count = tally->ends[host] - first;
    if (count > 0) {
      SHK_APPEND(
          &tally->pool, &hosts,
          summary_of(result->hosts[host].label, sample_set->symptom, tally->scores + first, count));
    }
    first += count;
  }
  return hosts;
}

static void add_rows(shk_result_t *result, const shk_sample_set_t *sample_set, const char *rail) {
  tally_t tally = {.result = result};
  tally.ends = shk_pool_alloc(&tally.pool, result->host_count, sizeof *tally.ends);
  tally.scores = shk_pool_alloc(&tally.pool, 2 * sample_set->count, sizeof *tally.scores);
  for (size_t i = 0; i < SHK_COUNT_OF(views) && tally.ends != NULL && tally.scores != NULL; i++) {
    if (views[i].symptom == sample_set->symptom) {
      const shk_node_figures_row_t row = {
          .rail = rail,
          .metric = views[i].metric,
          .bytes = sample_set->bytes > INT64_MAX ? SHK_NO_COUNT : (int64_t)sample_set->bytes,
          .unit = views[i].unit,
          .hosts = hosts_of(&tally, sample_set, views[i].ends)};
      SHK_ADD_ROW(result, node_figures, &row);
    }
  }
  shk_pool_check(&result->pool, !tally.pool.out_of_memory);
  shk_pool_free(&tally.pool, NULL);
}

void shk_node_figures_add(shk_result_t *result, const shk_measurements_t *measurements) {
  for (size_t i = 0; i < measurements->sample_set_count; i++) {
    const shk_sample_set_t *sample_set = &measurements->sample_sets[i];
    add_rows(result, sample_set, measurements->rails.names[sample_set->rail]);
  }
}
