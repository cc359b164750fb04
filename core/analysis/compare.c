#include "core/analysis/compare.h"

#include <stdlib.h>

#include "core/analysis/thresholds.h"
#include "core/base/array.h"
#include "core/base/random.h"

void shk_votes_add(shk_votes_t *votes, uint64_t group, uint64_t value, uint32_t node) {
  const size_t known = votes->groups.used;
  shk_usual_t *all = shk_array_reserve(votes->usual, &votes->capacity, known + 1, sizeof *all);
  votes->usual = all == NULL ? votes->usual : all;
  const shk_map_entry_t *same = shk_map_put(&votes->values, shk_hash_add(group, value));
  shk_map_entry_t *entry = all == NULL || same == NULL ? NULL : shk_map_put(&votes->groups, group);
  if (entry == NULL) {
    votes->out_of_memory = true;
    return;
  }
  if (entry->count == 1) {
    entry->index = (uint32_t)known;
    all[known] = (shk_usual_t){0};
  }
  shk_usual_t *usual = &all[entry->index];
  if (same->count > usual->count || (same->count == usual->count && value > usual->value)) {
    usual->node = usual->count > 0 && usual->value == value ? usual->node : node;
    usual->value = value;
    usual->count = same->count;
  }
  usual->peers = entry->count;
}

void shk_votes_free(shk_votes_t *votes) {
  shk_map_free(&votes->groups);
  shk_map_free(&votes->values);
  free(votes->usual);
  *votes = (shk_votes_t){0};
}

uint32_t shk_votes_count(const shk_votes_t *votes, uint64_t group, uint64_t value, uint64_t slack) {
  uint32_t count = 0;
  for (uint64_t i = 0; i <= 2 * slack; i++) {
    count += shk_map_get(&votes->values, shk_hash_add(group, value - slack + i)).count;
  }
  return count;
}

shk_usual_t shk_votes_usual(const shk_votes_t *votes, uint64_t group) {
  const shk_map_entry_t entry = shk_map_get(&votes->groups, group);
  return entry.count == 0 ? (shk_usual_t){0} : votes->usual[entry.index];
}

uint64_t shk_votes_majority(const shk_votes_t *votes, uint64_t group) {
  const shk_usual_t usual = shk_votes_usual(votes, group);
  return 2 * usual.count > usual.peers ? usual.value : 0;
}

bool shk_is_own_class(uint32_t alike, uint32_t peers, bool may_be_smaller_model) {
  return alike >= 2 && (alike * SHK_CLASS_ONE_IN > peers ||
                        (may_be_smaller_model && alike * SHK_SMALLER_MODEL_ONE_IN >= peers));
}

shk_compared_t shk_compare(const shk_votes_t *votes, uint64_t group, uint64_t value, uint64_t slack,
                           bool is_size) {
  shk_compared_t compared = {.value = value, .usual = shk_votes_usual(votes, group)};
  shk_usual_t *usual = &compared.usual;
  compared.differs = SHK_MAX(value, usual->value) - SHK_MIN(value, usual->value) > slack;
  if (compared.differs) {
    const uint32_t alike = shk_votes_count(votes, group, value, slack);
    const bool is_half = is_size && value <= (usual->value / 2) + slack;
    usual->count = shk_votes_count(votes, group, usual->value, slack);
    compared.is_outlier =
        2 * usual->count > usual->peers && !shk_is_own_class(alike, usual->peers, is_half);
  }
  return compared;
}
