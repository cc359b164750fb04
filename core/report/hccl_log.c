#include "core/report/hccl_log.h"

#include <inttypes.h>
#include <string.h>

enum { COLUMN_WIDTH = 18, LINE_SIZE = 256 };

typedef struct {
  char text[48];
} cell_t;

static cell_t rate_cell(double bytes_per_second) {
  cell_t cell;
  shk_format(cell.text, sizeof cell.text, "%.6f GB/s", bytes_per_second / 1e9);
  return cell;
}

static cell_t time_cell(const shk_hccl_entry_t *entry) {
  cell_t cell;
  shk_format(cell.text, sizeof cell.text, "%.6f ms", entry->seconds * 1e3);
  return cell;
}

static cell_t algorithm_cell(const shk_hccl_entry_t *entry) {
  return rate_cell((double)entry->input_bytes / entry->seconds);
}

static cell_t network_cell(const shk_hccl_entry_t *entry) {
  return rate_cell((double)entry->input_bytes / entry->seconds * entry->network_factor);
}

static void add_rule(const char *as_long_as, shk_text_t *out) {
  for (size_t i = strlen(as_long_as); i > 0; i--) {
    shk_text_add(out, "#");
  }
  shk_text_add(out, "\n");
}

void shk_hccl_log_benchmark(const shk_hccl_entry_t *entry, shk_text_t *out) {
  char title[LINE_SIZE];
  shk_format(title, sizeof title,
             "[BENCHMARK] %s(dataSize=%" PRIu64 ", count=%" PRIu64 ", dtype=%s, iterations=%u)",
             entry->call, entry->input_bytes, entry->input_count, entry->type, entry->iterations);
  add_rule(title, out);
  shk_text_add(out, "%s\n", title);
  if (entry->shows_latency) {
    shk_text_add(out, "[BENCHMARK]     Host Latency   : %s\n", time_cell(entry).text);
    shk_text_add(out, "[BENCHMARK]     Device Latency : %s\n", time_cell(entry).text);
  } else {
    shk_text_add(out, "[BENCHMARK]     NW Bandwidth   : %s\n", network_cell(entry).text);
    shk_text_add(out, "[BENCHMARK]     Algo Bandwidth : %s\n", algorithm_cell(entry).text);
  }
  add_rule(title, out);
}

/* A cell that fills its column still gets a space after it. */
static void add_cells(const char *const *cells, shk_text_t *out) {
  for (; *cells != NULL; cells++) {
    shk_text_add(out, "%-*s ", COLUMN_WIDTH - 1, *cells);
  }
  shk_text_add(out, "\n");
}

void shk_hccl_log_summary_head(const shk_hccl_entry_t *entry, shk_text_t *out) {
  static const char *const heads[2][2][8] = {
      {{"size", "count", "type", "redop", "time", "algoBW", "nw_bw", NULL},
       {"(B)", "(elements)", "", "", "(ms)", "(GB/s)", "(GB/s)", NULL}},
      {{"size", "count", "type", "redop", "Host Latency", "Device Latency", NULL},
       {"(B)", "(elements)", "", "", "(ms)", "(ms)", NULL}}};
  const int kind = entry->shows_latency ? 1 : 0;
  char title[LINE_SIZE];
  shk_format(title, sizeof title, "(src!=dst, collective=%s, iterations=%u)", entry->test,
             entry->iterations);
  shk_text_add(out, "\n");
  add_rule(title, out);
  shk_text_add(out, "[%s SUMMARY REPORT]\n%s\n\n", entry->shows_latency ? "LATENCY" : "BANDWIDTH",
               title);
  add_cells(heads[kind][0], out);
  add_cells(heads[kind][1], out);
}

void shk_hccl_log_summary_row(const shk_hccl_entry_t *entry, shk_text_t *out) {
  cell_t size;
  cell_t count;
  shk_format(size.text, sizeof size.text, "%" PRIu64, entry->input_bytes);
  shk_format(count.text, sizeof count.text, "%" PRIu64, entry->input_count);
  const cell_t time = time_cell(entry);
  const cell_t algorithm = algorithm_cell(entry);
  const cell_t network = network_cell(entry);
  const char *const cells[] = {size.text,
                               count.text,
                               entry->type,
                               entry->op,
                               time.text,
                               entry->shows_latency ? time.text : algorithm.text,
                               entry->shows_latency ? NULL : network.text,
                               NULL};
  add_cells(cells, out);
}

void shk_hccl_log_correctness(const shk_hccl_entry_t *entry, const shk_hccl_samples_t *samples,
                              bool right, shk_text_t *out) {
  shk_text_add(out, "rank=%u size=%" PRIu64 " <%s> Input Buffer [", entry->rank, entry->input_bytes,
               entry->type);
  for (int i = 0; i < SHK_HCCL_SAMPLES; i++) {
    shk_text_add(out, "%s ", samples->input[i]);
  }
  shk_text_add(out, "...] Output Buffer [");
  for (int i = 0; i < SHK_HCCL_SAMPLES; i++) {
    shk_text_add(out, "%s ", samples->output[i]);
  }
  shk_text_add(out, "...] which is %s.\n", right ? "fine" : "bad");
}

void shk_hccl_csv_row(const shk_hccl_entry_t *entry, shk_text_t *out) {
  const cell_t first = entry->shows_latency ? time_cell(entry) : network_cell(entry);
  const cell_t second = entry->shows_latency ? time_cell(entry) : algorithm_cell(entry);
  shk_text_add(out, "%s,%u,%s,%" PRIu64 ",%u,%s,%s\n", entry->test, entry->rank, entry->type,
               entry->input_bytes, entry->iterations, first.text, second.text);
}

void shk_hccl_log_expectation(const char *scope, double expected, shk_text_t *out) {
  shk_text_add(out, "%s - Expected %s\n", scope, rate_cell(expected).text);
}

void shk_hccl_log_slow_pair(const uint32_t ranks[2], double rate, double expected,
                            shk_text_t *out) {
  shk_text_add(out, "%u-->%u: Test failed, the pair is too slow (%s - %.0f%% of expected BW)\n",
               ranks[0], ranks[1], rate_cell(rate).text, 100 * rate / expected);
}

void shk_hccl_log_scope_passed(shk_text_t *out) {
  shk_text_add(out, "Test passed. Every pair is fast enough\n");
}
