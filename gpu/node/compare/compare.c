/* Applies the rules to each node in turn. */
#include <inttypes.h>
#include <string.h>

#include "gpu/node/compare/majority.h"

/* One rule, for one node. */
typedef struct {
  const shk_node_comparison_t *comparison;
  const shk_majority_t *majority;
  const shk_node_record_t *record;
  const shk_rule_t *rule;
} trial_t;

/* The parts that broke a rule. */
typedef struct {
  uint32_t count;
  uint32_t first;
  shk_compared_t compared; /* of the first */
} offenders_t;

static const shk_part_t *part_of(const trial_t *trial, const shk_node_record_t *record,
                                 uint32_t position) {
  return shk_record_part(trial->comparison, record, trial->rule->kind, position);
}

static const shk_node_record_t *usual_record(const trial_t *trial, const shk_compared_t *compared) {
  return &trial->comparison->records[compared->usual.node];
}

static void add_offender(offenders_t *offenders, uint32_t position,
                         const shk_compared_t *compared) {
  if (offenders->count++ == 0) {
    offenders->first = position;
    offenders->compared = *compared;
  }
}

static void copy_name(const char *label, char name[SHK_PART_NAME_SIZE]) {
  const char *details = strstr(label, " (");
  const size_t length = details == NULL ? strlen(label) : (size_t)(details - label);
  shk_format(name, SHK_PART_NAME_SIZE, "%.*s", (int)length, label);
}

/* Notes leave out serial numbers, so that those of many nodes read the same. */
static void name_parts(const trial_t *trial, const offenders_t *offenders, shk_difference_t *out) {
  const shk_part_kind_t kind = trial->rule->kind;
  const char *label = shk_record_label(trial->comparison, trial->record, kind, offenders->first);
  const size_t length = out->severity == SHK_DIFFERENCE_NOTE ? strcspn(label, " ") : strlen(label);
  if (kind == SHK_PART_NODE) {
    return;
  }
  shk_format(out->message, sizeof out->message, "%s %.*s", shk_part_kind_text(kind), (int)length,
             label);
  if (offenders->count > 1) {
    shk_format_append(out->message, sizeof out->message, " and %u more", offenders->count - 1);
  } else {
    out->device = kind == SHK_PART_ACCELERATOR ? (int32_t)offenders->first : -1;
    copy_name(label, out->part);
  }
  shk_format_append(out->message, sizeof out->message, ": ");
}

static void state_contrast(const trial_t *trial, const shk_compared_t *compared, const char *own,
                           const char *usual, shk_difference_t *out) {
  shk_format_append(out->message, sizeof out->message, "%s is %s, but %s on %u of %u nodes",
                    trial->rule->subject, own, usual, compared->usual.count, compared->usual.peers);
}

static bool has_part_named(const trial_t *trial, const char *label) {
  const shk_part_kind_t kind = trial->rule->kind;
  const size_t length = strcspn(label, " ");
  for (uint32_t i = 0; i < trial->record->count[kind]; i++) {
    const char *own = shk_record_label(trial->comparison, trial->record, kind, i);
    if (strcspn(own, " ") == length && strncmp(own, label, length) == 0) {
      return true;
    }
  }
  return false;
}

/* Only if the rest have the same addresses as a peer's does that say which are gone. */
static void name_missing(const trial_t *trial, const shk_compared_t *compared,
                         shk_difference_t *out) {
  const shk_part_kind_t kind = trial->rule->kind;
  char names[SHK_DIFFERENCE_TEXT_SIZE] = "";
  offenders_t missing = {0};
  for (uint32_t i = 0; i < usual_record(trial, compared)->count[kind]; i++) {
    const char *label = shk_record_label(trial->comparison, usual_record(trial, compared), kind, i);
    if (!has_part_named(trial, label)) {
      shk_format_append(names, sizeof names, " %.*s", (int)strcspn(label, " "), label);
      add_offender(&missing, i, compared);
    }
  }
  if (compared->value == 0 || compared->value + missing.count != compared->usual.value) {
    return;
  }
  shk_format_append(out->message, sizeof out->message, " (missing:%s)", names);
  if (missing.count == 1) {
    out->device = kind == SHK_PART_ACCELERATOR ? (int32_t)missing.first : -1;
    copy_name(
        shk_record_label(trial->comparison, usual_record(trial, compared), kind, missing.first),
        out->part);
  }
}

static uint32_t ports_up(const shk_node_comparison_t *comparison, const shk_node_record_t *record) {
  uint32_t up = 0;
  for (uint32_t i = 0; i < record->count[SHK_PART_PORT]; i++) {
    up += shk_part_number(shk_record_part(comparison, record, SHK_PART_PORT, i),
                          SHK_FACT_RATE_MBPS) != 0;
  }
  return up;
}

/* Many built-in NICs offer RDMA that nobody uses. */
static bool lacks_only_spares(const trial_t *trial, const shk_node_record_t *peer) {
  const uint32_t needed = ports_up(trial->comparison, peer);
  return trial->rule->kind == SHK_PART_RDMA_NIC && needed > 0 &&
         ports_up(trial->comparison, trial->record) >= needed;
}

static bool count_against_peers(const trial_t *trial, shk_difference_t *out) {
  shk_compared_t compared = {0};
  if (!shk_majority_lookup(trial->majority, trial->record, trial->rule, 0, &compared) ||
      !compared.differs) {
    return false;
  }
  if (compared.is_outlier && compared.value < compared.usual.value &&
      !lacks_only_spares(trial, usual_record(trial, &compared))) {
    out->severity = trial->rule->severity;
    out->count = compared.value;
    out->due = compared.usual.value;
  }
  char own[24];
  char usual[24];
  shk_format(own, sizeof own, "%" PRIu64, compared.value);
  shk_format(usual, sizeof usual, "%" PRIu64, compared.usual.value);
  state_contrast(trial, &compared, own, usual, out);
  name_missing(trial, &compared, out);
  return true;
}

static bool judge_count(const trial_t *trial, shk_difference_t *out) {
  const uint32_t count = trial->record->count[trial->rule->kind];
  const uint32_t expected = trial->comparison->expected_accelerators;
  const bool differs = count_against_peers(trial, out);
  out->cause = "count";
  if (trial->rule->kind != SHK_PART_ACCELERATOR || count >= expected) {
    return differs;
  }
  if (!differs) {
    shk_format(out->message, sizeof out->message, "%s is %u", trial->rule->subject, count);
  }
  shk_format_append(out->message, sizeof out->message, ", and %u %s expected", expected,
                    expected == 1 ? "was" : "were");
  out->severity = SHK_DIFFERENCE_MISMATCH;
  out->count = count;
  out->due = expected;
  return true;
}

/* A node that has as much as its peers in all, only in other slots or ports, lacks nothing. */
static bool judge_against_peers(const trial_t *trial, shk_difference_t *out) {
  const shk_rule_t *rule = trial->rule;
  const bool ordered = rule->test != SHK_TEST_SAME;
  offenders_t different = {0};
  offenders_t faulty = {0};
  double surplus = 0;
  uint32_t zeros = 0;
  for (uint32_t i = 0; i < trial->record->count[rule->kind]; i++) {
    shk_compared_t compared = {0};
    if (shk_majority_lookup(trial->majority, trial->record, rule, i, &compared) &&
        compared.differs) {
      surplus += (double)compared.value - (double)compared.usual.value;
      add_offender(&different, i, &compared);
      if (compared.is_outlier && (!ordered || compared.value < compared.usual.value)) {
        add_offender(&faulty, i, &compared);
        zeros += compared.value == 0 ? 1 : 0;
      }
    }
  }
  if (different.count == 0) {
    return false;
  }
  const bool is_fault = faulty.count > 0 && (!ordered || surplus < 0);
  const offenders_t *offenders = is_fault ? &faulty : &different;
  char own[SHK_FACT_TEXT_SIZE];
  char usual[SHK_FACT_TEXT_SIZE];
  shk_rule_format(rule, part_of(trial, trial->record, offenders->first), own, sizeof own);
  shk_rule_format(rule, part_of(trial, usual_record(trial, &offenders->compared), offenders->first),
                  usual, sizeof usual);
  out->severity = is_fault ? rule->severity : SHK_DIFFERENCE_NOTE;
  name_parts(trial, offenders, out);
  state_contrast(trial, &offenders->compared, own, usual, out);
  if (is_fault && rule->kind == SHK_PART_PORT && zeros == faulty.count) {
    copy_name(shk_record_label(trial->comparison, trial->record, rule->kind, faulty.first),
              out->down_port);
    out->down_ports = zeros;
  }
  return true;
}

static bool breaks_alone(const shk_rule_t *rule, const shk_part_t *part) {
  if (rule->test == SHK_TEST_SET) {
    return shk_part_knows(part, rule->fact) && shk_part_number(part, rule->fact) != 0;
  }
  const shk_fact_t full = shk_rule_ceiling(rule);
  return shk_part_knows(part, full) &&
         shk_part_number(part, rule->fact) < shk_part_number(part, full);
}

static bool judge_alone(const trial_t *trial, shk_difference_t *out) {
  const shk_rule_t *rule = trial->rule;
  const shk_compared_t none = {0};
  offenders_t offenders = {0};
  for (uint32_t i = 0; i < trial->record->count[rule->kind]; i++) {
    if (breaks_alone(rule, part_of(trial, trial->record, i))) {
      add_offender(&offenders, i, &none);
    }
  }
  if (offenders.count == 0) {
    return false;
  }
  const char *text = shk_part_text(part_of(trial, trial->record, offenders.first), rule->fact);
  out->severity = rule->severity;
  name_parts(trial, &offenders, out);
  shk_format_append(out->message, sizeof out->message, "%s%s%s", rule->subject,
                    text[0] == '\0' ? "" : " ", text);
  return true;
}

static bool judge(const trial_t *trial, shk_difference_t *out) {
  switch (trial->rule->test) {
    case SHK_TEST_COUNT:
      return judge_count(trial, out);
    case SHK_TEST_SET:
    case SHK_TEST_NARROWED:
      return judge_alone(trial, out);
    default:
      return judge_against_peers(trial, out);
  }
}

/* Only a fault hides others, and a fact that was a difference once is not told again. */
static void judge_node(const shk_majority_t *majority, const shk_node_record_t *record,
                       shk_differences_t *differences) {
  bool told[SHK_PART_KIND_COUNT][SHK_FACT_COUNT] = {{false}};
  uint32_t hidden = 0;
  size_t rule_count = 0;
  const shk_rule_t *rules = shk_rules(&rule_count);
  for (size_t i = 0; i < rule_count; i++) {
    const shk_rule_t *rule = &rules[i];
    const trial_t trial = {majority->comparison, majority, record, rule};
    shk_difference_t difference = {
        .cause = shk_fact_info(rule->fact)->name, .device = -1, .kind = rule->kind};
    if ((hidden & (1U << (unsigned)rule->kind)) == 0 && !told[rule->kind][rule->fact] &&
        judge(&trial, &difference)) {
      shk_differences_add(differences, record->node, &difference);
      told[rule->kind][rule->fact] = true;
      hidden |= difference.severity == SHK_DIFFERENCE_NOTE ? 0 : rule->hides;
    }
  }
}

shk_status_t shk_node_comparison_run(const shk_node_comparison_t *comparison,
                                     shk_differences_t *differences, shk_error_t *error) {
  shk_majority_t majority = {0};
  const bool taken = shk_majority_count(comparison, &majority);
  for (size_t i = 0; taken && i < comparison->record_count; i++) {
    judge_node(&majority, &comparison->records[i], differences);
  }
  shk_majority_free(&majority);
  return taken && !differences->failed ? SHK_OK : SHK_FAIL_NO_MEMORY(error);
}
