#include "core/import/nccl_tests/test.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "core/config/hostlist.h"

#define LARGEST_COUNT 1e18

/* Other spellings, and ours. A name that is a substring of another comes after it. */
static const char *const names[][2] = {
    {"all_reduce", "all_reduce"},
    {"allreduce", "all_reduce"},
    {"all_gather", "all_gather"},
    {"allgather", "all_gather"},
    {"reduce_scatter", "reduce_scatter"},
    {"reducescatter", "reduce_scatter"},
    {"alltoallv", "all2allv"},
    {"alltoall", "all2all"},
    {"all2all", "all2all"},
    {"sendrecv", "send_recv"},
    {"broadcast", "broadcast"},
    {"hypercube", "hypercube"},
    {"reduce", "reduce"},
    {"gather", "gather"},
    {"scatter", "scatter"},
};

void shk_nccl_find_name(const char *text, char *name, size_t size) {
  char plain[SHK_ERROR_SIZE];
  (void)shk_copy_text(plain, sizeof plain, text);
  for (char *at = plain; *at != '\0'; at++) {
    *at = (char)(isalnum((unsigned char)*at) ? tolower((unsigned char)*at) : '_');
  }
  for (size_t i = 0; i < SHK_COUNT_OF(names); i++) {
    if (strstr(plain, names[i][0]) != NULL) {
      (void)shk_copy_text(name, size, names[i][1]);
      return;
    }
  }
}

shk_status_t shk_nccl_test_add_rank(shk_nccl_test_t *test, uint64_t rank, uint64_t group,
                                    const char *node, const char *device, shk_error_t *error) {
  SHK_TRY(shk_host_name_check(node, error));
  if (test->listed_ranks == SHK_MAX_RANKS) {
    return SHK_FAIL(error, SHK_ERR_INVALID, "more than %d ranks", SHK_MAX_RANKS);
  }
  char place[2 * SHK_HOST_NAME_SIZE];
  uint32_t index = 0;
  shk_format(place, sizeof place, "%s %s", node, device);
  test->hosts_in_doubt = test->hosts_in_doubt || shk_nameset_find(&test->devices, place, &index);
  test->highest_rank = SHK_MAX(test->highest_rank, rank);
  test->timed_group = test->listed_ranks == 0 ? group : test->timed_group;
  test->listed_ranks++;
  if (group == test->timed_group) {
    test->timed_ranks++;
    SHK_TRY(shk_nameset_add(&test->timed_nodes, node, &index, error));
  }
  SHK_TRY(shk_nameset_add(&test->devices, place, &index, error));
  return shk_nameset_add(&test->nodes, node, &index, error);
}

void shk_nccl_test_add_gpu(shk_nccl_test_t *test, const char *model) {
  const bool is_alike =
      test->gpu[0] == '\0' || strncmp(test->gpu, model, sizeof test->gpu - 1) == 0;
  (void)shk_copy_text(test->gpu, sizeof test->gpu, is_alike ? model : "mixed");
}

/* For n ranks, the bus bandwidth is 1, (n-1)/n or 2(n-1)/n times the algorithm's. That shows a list
 * of ranks whose end is missing. Both are printed rounded. */
static bool needs_more_ranks(const shk_nccl_figures_t *figures, uint32_t ranks) {
  const double slack = 0.005 + (1e-4 * fmax(figures->bus_rate, figures->algorithm_rate));
  if (ranks == 0 || !(figures->algorithm_rate > slack)) {
    return false;
  }
  const double least = (figures->bus_rate - slack) / (figures->algorithm_rate + slack);
  const double most = (figures->bus_rate + slack) / (figures->algorithm_rate - slack);
  const double limit = least > 1 ? 2 : 1;
  return most < limit && least > limit * (ranks - 1) / ranks;
}

static double wrong_of(const shk_nccl_figures_t *figures) {
  return figures->largest_error <= 0 ? 0 : figures->wrong;
}

static int64_t count_of(double wrong) {
  return wrong >= 0 ? (int64_t)SHK_MIN(wrong, LARGEST_COUNT) : SHK_NO_COUNT;
}

static void tally(shk_nccl_test_t *test, const shk_nccl_figures_t *figures, uint64_t bytes) {
  test->checked = test->checked || !isnan(figures->wrong) || !isnan(figures->largest_error);
  if (figures->wrong > 0) {
    test->first_wrong_bytes = test->wrong > 0 ? test->first_wrong_bytes : bytes;
    test->wrong += figures->wrong;
  }
  test->has_more_ranks = test->has_more_ranks || needs_more_ranks(figures, test->timed_ranks);
  if (isfinite(figures->bus_rate) && figures->bus_rate > test->best_bus_rate) {
    test->best_bus_rate = figures->bus_rate;
  }
  /* A size of 0 sends nothing. */
  if (bytes > 0 && figures->time_us > 0 &&
      (test->shortest_us <= 0 || figures->time_us < test->shortest_us)) {
    test->shortest_us = figures->time_us;
  }
}

void shk_nccl_test_add_row(shk_nccl_test_t *test, const shk_nccl_row_t *row) {
  const shk_nccl_figures_t *apart = &row->placements[0];
  const shk_nccl_figures_t *in_place = &row->placements[1];
  tally(test, apart, row->bytes);
  tally(test, in_place, row->bytes);
  const double wrong = in_place->wrong > 0 ? in_place->wrong + (apart->wrong > 0 ? apart->wrong : 0)
                                           : wrong_of(apart);
  shk_timing_row_t timing = {.time_us = in_place->time_us,
                             .algbw_GBps = in_place->algorithm_rate,
                             .busbw_GBps = in_place->bus_rate,
                             .wrong = count_of(wrong_of(in_place)),
                             .largest_error = in_place->largest_error};
  shk_collective_row_t added = {
      .name = test->name[0] == '\0' ? SHK_NCCL_NO_NAME : test->name,
      .dtype = row->type,
      .op = row->op[0] == '\0' ? "none" : row->op,
      .ranks = test->timed_ranks > 0 ? (int64_t)test->timed_ranks : SHK_NO_COUNT,
      .bytes = (int64_t)row->bytes,
      .time_us = apart->time_us,
      .algbw_GBps = apart->algorithm_rate,
      .busbw_GBps = apart->bus_rate,
      .wrong = count_of(wrong),
      .largest_error = apart->largest_error,
      .in_place = isnan(in_place->time_us) ? NULL : &timing,
      .root = row->root,
      .source = test->source};
  shk_record_omit_from(shk_collective_row_type(), &added, offsetof(shk_collective_row_t, group));
  SHK_ADD_ROW(&test->result, collectives, &added);
}

void shk_nccl_test_free(shk_nccl_test_t *test) {
  shk_nameset_free(&test->nodes);
  shk_nameset_free(&test->timed_nodes);
  shk_nameset_free(&test->devices);
  shk_result_free(&test->result);
  *test = (shk_nccl_test_t){0};
}
