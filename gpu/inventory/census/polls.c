#include "gpu/inventory/census/polls.h"

#include "core/base/random.h"

/* Alike nodes are a class of their own, and no fault, if there are more than one in COMMON; or at
 * least one in FEW, when they have at most half as much, as a smaller model of the node would. */
enum { COMMON = 4, FEW = 50 };

static bool is_class(uint32_t alike, uint32_t voters, bool smaller_model) {
  return alike >= 2 && (alike * COMMON > voters || (smaller_model && alike * FEW >= voters));
}

static uint32_t votes_for(const shk_polls_t *polls, uint64_t question, uint64_t value,
                          uint64_t tolerance) {
  uint32_t votes = 0;
  for (uint64_t i = 0; i <= 2 * tolerance; i++) {
    votes += shk_map_get(&polls->answers, shk_hash_add(question, value - tolerance + i)).count;
  }
  return votes;
}

/* A tie goes to the greater value, so that the order of the nodes does not matter. */
static void vote(shk_polls_t *polls, uint64_t question, uint64_t value, size_t record) {
  const shk_map_entry_t *answer = shk_map_put(&polls->answers, shk_hash_add(question, value));
  shk_map_entry_t *poll = shk_map_put(&polls->questions, question);
  if (answer == NULL || poll == NULL) {
    polls->failed = true;
    return;
  }
  const uint32_t leading = votes_for(polls, question, poll->value, 0);
  if (poll->count == 1 || answer->count > leading ||
      (answer->count == leading && value > poll->value)) {
    poll->value = value;
    poll->index = (uint32_t)record;
  }
}

/* A node that has lost every accelerator must still be compared with those that have not. */
static uint64_t peer_group(const shk_polls_t *polls, const shk_record_t *record) {
  uint64_t model = record->accelerator_model;
  if (model == 0) {
    const shk_map_entry_t poll = shk_map_get(&polls->questions, record->platform);
    model = is_class(votes_for(polls, record->platform, 0, 0), poll.count, true) ? 0 : poll.value;
  }
  return shk_hash_add(record->platform, model);
}

static uint64_t question_for(const shk_polls_t *polls, const shk_record_t *record,
                             const shk_rule_t *rule, uint32_t position) {
  size_t rule_count = 0;
  const uint64_t number = (uint64_t)(rule - shk_rules(&rule_count));
  const uint64_t parts = rule->test == SHK_TEST_COUNT ? 0 : record->count[rule->kind];
  return shk_hash_add(peer_group(polls, record),
                      (((parts * SHK_MAX_PARTS) + position) * rule_count) + number);
}

static bool answer_for(const shk_census_t *census, const shk_record_t *record,
                       const shk_rule_t *rule, uint32_t position, uint64_t *value) {
  if (rule->test == SHK_TEST_COUNT) {
    *value = record->count[rule->kind];
    return !record->partial;
  }
  const shk_part_t *part = shk_record_part(census, record, rule->kind, position);
  *value = shk_rule_value(rule, part);
  return shk_part_knows(part, rule->fact);
}

static void vote_on_rule(shk_polls_t *polls, size_t index, const shk_rule_t *rule) {
  const shk_record_t *record = &polls->census->records[index];
  const uint32_t positions = rule->test == SHK_TEST_COUNT ? 1 : record->count[rule->kind];
  for (uint32_t position = 0; position < positions; position++) {
    uint64_t value = 0;
    if (answer_for(polls->census, record, rule, position, &value)) {
      vote(polls, question_for(polls, record, rule, position), value, index);
    }
  }
}

bool shk_polls_take(const shk_census_t *census, shk_polls_t *polls) {
  *polls = (shk_polls_t){.census = census};
  for (size_t i = 0; i < census->record_count; i++) {
    vote(polls, census->records[i].platform, census->records[i].accelerator_model, i);
  }
  size_t rule_count = 0;
  const shk_rule_t *rules = shk_rules(&rule_count);
  for (size_t i = 0; i < census->record_count && !polls->failed; i++) {
    for (size_t j = 0; j < rule_count; j++) {
      if (rules[j].test != SHK_TEST_SET && rules[j].test != SHK_TEST_NARROWED) {
        vote_on_rule(polls, i, &rules[j]);
      }
    }
  }
  return !polls->failed;
}

void shk_polls_free(shk_polls_t *polls) {
  shk_map_free(&polls->questions);
  shk_map_free(&polls->answers);
}

bool shk_polls_standing(const shk_polls_t *polls, const shk_record_t *record,
                        const shk_rule_t *rule, uint32_t position, shk_standing_t *standing) {
  uint64_t value = 0;
  if (!answer_for(polls->census, record, rule, position, &value)) {
    return false;
  }
  const uint64_t question = question_for(polls, record, rule, position);
  const shk_map_entry_t poll = shk_map_get(&polls->questions, question);
  const uint64_t tolerance = shk_rule_tolerance(rule, poll.value);
  *standing = (shk_standing_t){
      .value = value,
      .usual = poll.value,
      .exemplar = &polls->census->records[poll.index],
      .voters = poll.count,
      .differs = SHK_MAX(value, poll.value) - SHK_MIN(value, poll.value) > tolerance,
  };
  if (standing->differs) {
    const bool sized = rule->test == SHK_TEST_COUNT || rule->test == SHK_TEST_SIZE;
    const bool smaller_model = sized && value <= (poll.value / 2) + tolerance;
    standing->usual_votes = votes_for(polls, question, poll.value, tolerance);
    standing->odd =
        !(sized && record->confined) && standing->usual_votes * 2 > poll.count &&
        !is_class(votes_for(polls, question, value, tolerance), poll.count, smaller_model);
  }
  return true;
}
