#include "cli/checks/pingpong/queue_pairs.h"

#include <math.h>
#include <string.h>

#include "cli/coordinator/saving.h"
#include "core/config/units.h"
#include "core/report/pairs_csv.h"

static double evenness(const shk_queue_pair_rates_t *rates) {
  double slowest = HUGE_VAL;
  double fastest = 1;
  for (uint32_t i = 0; i < rates->count; i++) {
    slowest = fmin(slowest, rates->bytes_per_second[i]);
    fastest = fmax(fastest, rates->bytes_per_second[i]);
  }
  return slowest / fastest;
}

void shk_queue_pairs_add(shk_queue_pairs_t *record, uint32_t sender, uint32_t receiver,
                         const shk_pingpong_result_t *received) {
  shk_queue_pair_rates_t rates = {sender, receiver, received->path_count, {0}};
  if (rates.count < 2) {
    return;
  }
  memcpy(rates.bytes_per_second, received->path_bytes_per_second, sizeof rates.bytes_per_second);
  if (evenness(&rates) < evenness(&record->most_uneven)) {
    record->most_uneven = rates;
  }
  FILE *stream = shk_saving_csv(record->run, SHK_CSV_QUEUE_PAIRS);
  for (uint32_t i = 0; i < rates.count && stream != NULL; i++) {
    shk_csv_put_text(stream, record->run->result.hosts[sender].label);
    shk_csv_put_text(stream, record->run->result.hosts[receiver].label);
    shk_csv_put_text(stream, record->rail);
    (void)fprintf(stream, "%u,%.6f\n", i, rates.bytes_per_second[i] / 1e9);
  }
}

shk_value_t shk_queue_pairs_value(const shk_queue_pairs_t *record) {
  const shk_queue_pair_rates_t *rates = &record->most_uneven;
  const shk_host_t *hosts = record->run->result.hosts;
  shk_pool_t *pool = &record->run->result.pool;
  shk_value_t figures = shk_value_empty("bandwidth_GBps", SHK_VALUE_LIST);
  for (uint32_t i = 0; i < rates->count; i++) {
    shk_value_append(pool, &figures, shk_value_number(NULL, rates->bytes_per_second[i] / 1e9));
  }
  return shk_value_if(rates->count > 0,
                      SHK_OBJECT(pool, NULL, shk_value_text("src", hosts[rates->sender].label),
                                 shk_value_text("dst", hosts[rates->receiver].label), figures));
}

void shk_queue_pairs_show(const shk_queue_pairs_t *record, shk_text_t *out) {
  const shk_queue_pair_rates_t *rates = &record->most_uneven;
  const shk_host_t *hosts = record->run->result.hosts;
  if (rates->count == 0) {
    return;
  }
  shk_text_add(out, "its %u queue pairs differ most from %s to %s:", rates->count,
               hosts[rates->sender].label, hosts[rates->receiver].label);
  for (uint32_t i = 0; i < rates->count; i++) {
    shk_text_add(out, " %s%s", shk_rate_phrase(rates->bytes_per_second[i]).text,
                 i + 1 < rates->count ? "," : "\n");
  }
}
