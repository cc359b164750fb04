#include "core/analysis/gpu_counts.h"

/* The groups of the votes. */
enum { COUNTS, MODELS_AND_COUNTS };

static uint64_t key_of(uint32_t model, uint32_t count) {
  return ((uint64_t)model << 32U) | count;
}

void shk_gpu_count_add(shk_votes_t *votes, const shk_gpu_count_t *node) {
  if (!node->uses_cpus) {
    shk_votes_add(votes, COUNTS, node->usable, 0);
  }
  if (node->model != 0 || node->usable != 0) {
    shk_votes_add(votes, MODELS_AND_COUNTS, key_of(node->model, node->usable), 0);
  }
}

static uint32_t nodes_with(const shk_votes_t *votes, uint32_t model, uint32_t count) {
  return shk_votes_count(votes, MODELS_AND_COUNTS, key_of(model, count), 0);
}

/* A node with half the majority's GPUs or fewer is taken to be built that way if its model differs,
 * or if another node has the same count. */
static bool is_of_another_kind(const shk_votes_t *votes, const shk_gpu_count_t *node,
                               uint32_t majority) {
  return node->usable <= majority / 2 && (nodes_with(votes, node->model, majority) == 0 ||
                                          nodes_with(votes, node->model, node->usable) > 1);
}

shk_gpu_judgement_t shk_gpu_count_judge(const shk_votes_t *votes, const shk_gpu_count_t *node,
                                        shk_gpu_count_options_t options) {
  const uint32_t majority = (uint32_t)shk_votes_majority(votes, COUNTS);
  const uint32_t usable = node->usable;
  const bool has_none = usable == 0 && !node->uses_cpus;
  const bool shows_all = usable > 0 && !node->is_masked;
  const bool has_like_peers = shows_all && !node->has_mig && !options.has_inventory &&
                              !is_of_another_kind(votes, node, majority);
  const bool is_judged_here = !options.has_inventory && !options.cpus_only;
  const bool falls_short = is_judged_here && usable + node->other_accelerators < options.expected;
  const struct {
    bool applies;
    shk_gpu_judgement_t judgement;
  } cases[] = {
      {node->has_mig && shows_all && usable < SHK_MAX(options.expected, node->on_bus),
       {SHK_GPUS_HIDDEN_BY_MIG, 0}},
      {shows_all && usable < options.expected, {SHK_GPUS_FEWER_THAN_EXPECTED, options.expected}},
      {usable < majority && (has_none || has_like_peers), {SHK_GPUS_FEWER_THAN_PEERS, majority}},
      {usable < node->on_bus && (has_none || shows_all), {SHK_GPUS_NOT_LISTED, 0}},
      {has_none, {SHK_GPUS_NO_DEVICE, 0}},
      {falls_short && node->is_masked, {SHK_GPUS_HIDDEN_BY_MASK, options.expected}},
      {falls_short, {SHK_GPUS_FEWER_THAN_EXPECTED, options.expected}},
      {is_judged_here && usable < majority, {SHK_GPUS_FEWER_THAN_MOST, majority}},
  };
  for (size_t i = 0; i < SHK_COUNT_OF(cases); i++) {
    if (cases[i].applies) {
      return cases[i].judgement;
    }
  }
  return (shk_gpu_judgement_t){SHK_GPUS_FINE, 0};
}

/* Nodes with no accelerator may be a class of their own. A sandbox, which shows no model, may have
 * only a share of the node's. */
shk_gpu_judgement_t shk_gpu_count_judge_by_model(const shk_votes_t *votes,
                                                 const shk_gpu_count_t *node, uint32_t expected,
                                                 uint32_t nodes) {
  if (node->usable < expected) {
    return (shk_gpu_judgement_t){SHK_GPUS_FEWER_THAN_EXPECTED, expected};
  }
  const uint64_t majority = shk_votes_majority(votes, MODELS_AND_COUNTS);
  const uint32_t model = (uint32_t)(majority >> 32U);
  const uint32_t due = (uint32_t)majority;
  const bool few_differ =
      nodes > 2 && !shk_is_own_class(nodes - nodes_with(votes, model, due), nodes, false);
  const bool is_peer = model != 0 && (node->model == model || (node->usable == 0 && few_differ));
  return is_peer && node->usable < due ? (shk_gpu_judgement_t){SHK_GPUS_FEWER_THAN_PEERS, due}
                                       : (shk_gpu_judgement_t){SHK_GPUS_FINE, 0};
}
