#include "core/baseline/node_figures.h"

#include <math.h>
#include <stdlib.h>

#include "core/analysis/statistics.h"
#include "core/analysis/thresholds.h"
#include "core/baseline/host_index.h"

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
  uint32_t *host_of; /* for each number in a sample */
  size_t *ends;      /* for each host, where its scores end */
  float *scores;
} tally_t;

/* Samples with a faulty partner are left out, unless every host is faulty. */
static bool counts(const tally_t *tally, uint32_t own, uint32_t partner, bool any_partner) {
  return own != SHK_NO_HOST && partner != SHK_NO_HOST && own != partner &&
         (any_partner || tally->result->hosts[partner].blame != SHK_HOST_FAULTY);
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
    const uint32_t hosts[] = {tally->host_of[sample->from], tally->host_of[sample->to]};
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

static json_t *summary_of(shk_symptom_t symptom, float *scores, size_t count) {
  const bool is_time = symptom == SHK_SYMPTOM_LATENCY;
  const double median = shk_median(scores, count);
  const double best = shk_quantile(scores, count, SHK_QUANTILE_AT_BEST);
  const double spread = round(shk_log_spread(scores, count) * 1e3) / 1e3;
  return json_pack("[f, f, f, I]", is_time ? 1e6 / median : median / 1e9,
                   is_time ? 1e6 / best : best / 1e9, spread, (json_int_t)count);
}

static json_t *hosts_of(const tally_t *tally, const shk_sample_set_t *sample_set, unsigned ends) {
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
  json_t *hosts = json_object();
  first = 0;
  for (uint32_t host = 0; host < result->host_count; host++) {
    const size_t count = tally->ends[host] - first;
    if (count > 0 &&
        json_object_set_new(hosts, result->hosts[host].label,
                            summary_of(sample_set->symptom, tally->scores + first, count)) != 0) {
      result->out_of_memory = true;
    }
    first += count;
  }
  return hosts;
}

static void add_rows(tally_t *tally, const shk_sample_set_t *sample_set, const char *rail) {
  tally->scores = calloc((2 * sample_set->count) + 1, sizeof *tally->scores);
  tally->result->out_of_memory = tally->result->out_of_memory || tally->scores == NULL;
  for (size_t i = 0; i < SHK_COUNT_OF(views) && tally->scores != NULL; i++) {
    if (views[i].symptom == sample_set->symptom) {
      json_t *bytes =
          sample_set->bytes > INT64_MAX ? NULL : json_integer((json_int_t)sample_set->bytes);
      shk_result_add_row(tally->result, "node_figures",
                         json_pack("{s:o, s:s, s:o*, s:s, s:o}", "rail", shk_json_text(rail),
                                   "metric", views[i].metric, "bytes", bytes, "unit", views[i].unit,
                                   "hosts", hosts_of(tally, sample_set, views[i].ends)));
    }
  }
  free(tally->scores);
}

void shk_node_figures_add(shk_result_t *result, const shk_measurements_t *measurements,
                          const shk_host_table_t *host_table) {
  const uint32_t numbers = host_table == NULL ? result->host_count : host_table->labels.count;
  tally_t tally = {.result = result,
                   .host_of = calloc((size_t)numbers + 1, sizeof(uint32_t)),
                   .ends = calloc((size_t)result->host_count + 1, sizeof(size_t))};
  shk_host_index_t host_index;
  if (shk_host_index_open(result, &host_index) && tally.host_of != NULL && tally.ends != NULL) {
    for (uint32_t i = 0; i < numbers; i++) {
      tally.host_of[i] =
          host_table == NULL ? i : shk_host_index_find(&host_index, host_table->labels.names[i]);
    }
    for (size_t i = 0; i < measurements->sample_set_count; i++) {
      const shk_sample_set_t *sample_set = &measurements->sample_sets[i];
      add_rows(&tally, sample_set, measurements->rails.names[sample_set->rail]);
    }
  } else {
    result->out_of_memory = true;
  }
  shk_host_index_close(&host_index);
  free(tally.host_of);
  free(tally.ends);
}
