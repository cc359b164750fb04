#include "core/report/nccl_log.h"

#include <inttypes.h>
#include <string.h>

#include "core/report/formats.h"

#define SHARE_OF_THRESHOLD 0.9

enum { TIME_WIDTH = 7, RATE_WIDTH = 6 };

bool shk_nccl_falls_short(const shk_nccl_totals_t *totals) {
  return totals->mean_bus_rate < SHARE_OF_THRESHOLD * totals->least_bus_rate;
}

void shk_nccl_log_setup(const shk_nccl_setup_t *setup, shk_text_t *out) {
  const bool multiplies = setup->step_factor > 1;
  shk_text_add(out, "# shakedown, over %s\n", setup->transport);
  shk_text_add(out, "# Collective test starting: %s\n", setup->program);
  shk_text_add(out,
               "# nThread 1 nGpus 1 minBytes %" PRIu64 " maxBytes %" PRIu64 " step: %" PRIu64
               "(%s) warmup iters: %u iters: %u agg iters: %u validation: %u graph: %u\n",
               setup->min_bytes, setup->max_bytes,
               multiplies ? setup->step_factor : setup->step_bytes, multiplies ? "factor" : "bytes",
               setup->warmups, setup->iterations, setup->aggregated, setup->checks,
               setup->graph_launches);
  shk_text_add(out, "#\n# Using devices\n");
}

void shk_nccl_log_rank(const shk_nccl_rank_t *rank, shk_text_t *out) {
  shk_text_add(out, "#  Rank %2u Group %2u Pid %6u on %10s device %2u [%s] %s\n", rank->rank,
               rank->group, rank->pid, rank->host, rank->device, rank->pci, rank->model);
}

void shk_nccl_log_header(shk_text_t *out) {
  shk_text_add(out, "#\n#%73s%31s\n", "out-of-place", "in-place");
  shk_text_add(out, "#%11s  %12s  %8s  %6s  %6s", "size", "count", "type", "redop", "root");
  for (int placement = 0; placement < 2; placement++) {
    shk_text_add(out, "  %7s  %6s  %6s  %6s", "time", "algbw", "busbw", "#wrong");
  }
  shk_text_add(out, "\n#%11s  %12s%26s", "(B)", "(elements)", "");
  shk_text_add(out, "     (us)  (GB/s)  (GB/s)%8s     (us)  (GB/s)  (GB/s)\n", "");
}

/* Two decimals, or as many as fit. */
static void add_figure(double figure, int width, shk_text_t *out) {
  char text[48];
  for (int decimals = 2; decimals >= 0; decimals--) {
    shk_format(text, sizeof text, "%.*f", decimals, figure);
    if (strlen(text) <= (size_t)width) {
      break;
    }
  }
  shk_text_add(out, "  %*s", width, text);
}

static void add_timing(const shk_coll_row_t *row, const shk_coll_timing_t *timing,
                       shk_text_t *out) {
  if (timing->seconds > 0) {
    add_figure(timing->seconds * 1e6, TIME_WIDTH, out);
    add_figure(shk_coll_algorithm_rate(row, timing) / 1e9, RATE_WIDTH, out);
    add_figure(shk_coll_bus_rate(row, timing) / 1e9, RATE_WIDTH, out);
  } else {
    shk_text_add(out, "  %7s  %6s  %6s", "N/A", "N/A", "N/A");
  }
  if (timing->checked) {
    shk_text_add(out, "  %6" PRIu64, timing->wrong);
  } else {
    shk_text_add(out, "  %6s", "N/A");
  }
}

void shk_nccl_log_row(const shk_coll_row_t *row, shk_text_t *out) {
  shk_text_add(out, "%12" PRIu64 "  %12" PRIu64 "  %8s  %6s  %6d", row->bytes, row->count,
               row->type, row->op, row->root);
  add_timing(row, &row->out_of_place, out);
  add_timing(row, &row->in_place, out);
  shk_text_add(out, "\n");
}

void shk_nccl_log_totals(const shk_nccl_setup_t *setup, const shk_nccl_totals_t *totals,
                         shk_text_t *out) {
  const char *judgement = shk_nccl_falls_short(totals) ? "FAILED" : "OK";
  shk_text_add(out, "# Out of bounds values : %" PRIu64 " %s\n", totals->failed_checks,
               totals->failed_checks == 0 ? "OK" : "FAILED");
  shk_text_add(out, "# Avg bus bandwidth    : %g %s\n", totals->mean_bus_rate / 1e9,
               totals->least_bus_rate > 0 ? judgement : "");
  shk_text_add(out, "#\n# Collective test concluded: %s\n", setup->program);
}

void shk_report_commented(const shk_result_t *result, shk_text_t *out) {
  shk_result_t rest = *result;
  rest.drill[0] = '\0';
  rest.tables = (shk_text_t){0};
  shk_text_t verdict = {0};
  shk_report_text(&rest, &verdict);
  if (result->drill[0] != '\0') {
    shk_text_add(out, "# DRILL: %s\n", result->drill);
  }
  shk_text_add(out, "%s", shk_text_get(&result->tables));
  for (const char *line = shk_text_get(&verdict); *line != '\0';) {
    const size_t length = strcspn(line, "\n");
    shk_text_add(out, "#%s%.*s\n", length > 0 ? " " : "", (int)length, line);
    line += length + (line[length] == '\n' ? 1 : 0);
  }
  out->failed = out->failed || verdict.failed;
  shk_text_free(&verdict);
}
