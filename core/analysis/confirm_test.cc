#include "core/analysis/confirm.h"

#include <string>
#include <vector>

namespace {

using Scores = std::vector<float>;

// The verdict and how many repeats it took, such as "confirmed 6". Each list of scores repeats.
std::string Confirm(const shk_limit_t &limit, const Scores &subject, const Scores &control) {
  shk_confirm_t confirmation = {.state = SHK_CONFIRM_OPEN};
  for (size_t i = 0; i < shk_confirm_most_repeats(limit.rule); i++) {
    shk_confirm_add(&confirmation, &limit, subject[i % subject.size()],
                    control[i % control.size()]);
  }
  return std::vector{"cleared ", "open ", "unsure ", "confirmed "}[confirmation.state] +
         std::to_string(confirmation.repeats);
}

TEST(Confirm, Verdicts) {
  const shk_limit_t load = {SHK_RULE_UNDER_LOAD, 100, 0.9};
  const shk_limit_t device = {SHK_RULE_DEVICE, 100, 0.85};
  const shk_limit_t baseline = {SHK_RULE_BASELINE, 100, 0.9};
  const shk_limit_t twice = {SHK_RULE_TWICE, 100, 0.8};
  const struct {
    const char *what;
    shk_limit_t limit;
    Scores subject, control;
    const char *verdict;
  } rows[] = {
      {"as fast as its peer", load, {100}, {100}, "cleared 8"},
      {"slow, with a quiet peer", load, {80}, {100, 101}, "confirmed 4"},
      {"slow, with a noisy peer", load, {60}, {90, 100, 110}, "confirmed 8"},
      {"within the peer's noise", load, {80}, {70, 100, 130}, "unsure 8"},
      {"too little to matter", load, {92}, {100}, "cleared 8"},
      {"fast once", load, {99, 50, 50, 50, 50, 50, 50, 50}, {100}, "confirmed 8"},
      {"the peer slowed too", load, {50}, {50}, "cleared 8"},
      {"under --expect", {SHK_RULE_UNDER_LOAD, 100, 0.9, 98}, {92}, {100}, "confirmed 4"},
      {"all under --expect", {SHK_RULE_UNDER_LOAD, 100, 0.9, 200}, {92}, {100}, "cleared 8"},
      {"a device that recovers", device, {95}, {100}, "cleared 1"},
      {"a steadily slow device", device, {70}, {100}, "confirmed 3"},
      {"an unsteadily slow device", device, {65, 75}, {100}, "confirmed 6"},
      {"an erratic device", device, {40, 80}, {100}, "unsure 6"},
      {"slower than before", baseline, {80}, {100}, "confirmed 6"},
      {"nearly as before", baseline, {92}, {100}, "cleared 6"},
      {"erratic now", baseline, {50, 70, 89}, {100}, "unsure 6"},
      {"noisy before", {SHK_RULE_BASELINE, 100, 0.9, 0, 0.1}, {80}, {100}, "unsure 6"},
      {"a device's past", {SHK_RULE_BASELINE_DEVICE, 100, 0.9}, {80}, {100}, "confirmed 3"},
      {"on shared CPUs", {SHK_RULE_BASELINE_SHARED_CPUS, 100, 0.9}, {80}, {100}, "confirmed 12"},
      {"missed twice", twice, {79}, {100}, "confirmed 2"},
      {"missed once", twice, {10, 81}, {100}, "cleared 2"},
  };
  for (const auto &row : rows) {
    EXPECT_EQ(Confirm(row.limit, row.subject, row.control), row.verdict) << row.what;
  }
}

TEST(Confirm, KeepsTheMediansAndIgnoresWhatComesOnceItIsClosed) {
  const shk_limit_t limit = {SHK_RULE_DEVICE, 100, 0.85};
  shk_confirm_t confirmation = {.state = SHK_CONFIRM_OPEN};
  for (const float score : {51, 49, 50, 100}) {
    shk_confirm_add(&confirmation, &limit, score, score + 50);
  }
  shk_confirm_clear_if_good(&confirmation, &limit, 100);
  EXPECT_EQ(confirmation.state, SHK_CONFIRM_CONFIRMED);
  EXPECT_EQ(confirmation.measured, 50);
  EXPECT_EQ(confirmation.reference, 100);
}

TEST(Confirm, SingleScores) {
  const struct {
    double score, noise;
    bool slow, good;
  } rows[] = {
      {97, 0, false, true}, {94, 0, false, false}, {89, 0, true, false}, {89, 0.05, false, false}};
  for (const auto &row : rows) {
    const shk_limit_t limit = {SHK_RULE_UNDER_LOAD, 100, 0.9, 0, row.noise};
    EXPECT_EQ(shk_score_is_slow(&limit, row.score), row.slow) << row.score;
    EXPECT_EQ(shk_score_is_good(&limit, row.score), row.good) << row.score;
  }
}

TEST(Confirm, AShortTimeMustAlsoGrowByTheMargin) {
  EXPECT_DOUBLE_EQ(shk_tolerance_with_margin(0.5, 2000, 500), 0.2);
  EXPECT_DOUBLE_EQ(shk_tolerance_with_margin(0.5, 2000, 50000), 0.5);
}

}  // namespace
