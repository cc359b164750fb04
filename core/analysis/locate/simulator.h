// A two-level tree with noise and planted faults, for the diagnosis to measure.
#ifndef CORE_ANALYSIS_LOCATE_SIMULATOR_H
#define CORE_ANALYSIS_LOCATE_SIMULATOR_H

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/analysis/locate/diagnosis.h"

// Such as "4-6,9".
std::string Ranges(std::vector<uint32_t> nodes);

class Simulator {
 public:
  // Rates are shares of a healthy link; 0 is a break.
  struct Node {
    double tx = 1;
    double rx = 1;
    double extra_latency_ns = 0;
    double corrupts = 0;      // the chance that what it sends in a pair test arrives wrong
    uint64_t from_batch = 0;  // its faults begin then
    uint64_t lost_at_batch = UINT64_MAX;
    double loss = 0;  // the share of its packets, each way
  };
  struct Leaf {
    double uplinks = 1e9;  // shared by all that cross
    double each_pair = 1;  // what one crossing gets at most
    bool corrupts = false;
    double loss = 0;
  };

  Simulator(uint32_t node_count, uint32_t nodes_per_leaf, uint64_t seed);

  // One line for each proven conclusion, such as "node 5 bandwidth tx" or "group 4-7 unreachable".
  std::set<std::string> Diagnose();

  uint32_t Below(uint32_t limit);

  std::vector<Node> nodes;
  std::vector<Leaf> leaves;
  std::map<std::pair<uint32_t, uint32_t>, double> links;        // by sender and receiver
  std::map<std::pair<uint32_t, uint32_t>, double> lossy_links;  // the lower node first
  double stray_stalls = 0;  // the chance that a pair test has a stall with nothing lost
  double crawl = 0;         // a link slower than this outlasts all but the full timeout
  double noise = 0.02;
  double survey_spread = 0;  // more noise in the survey alone, whose streams are short
  double dips = 0.01;        // the chance that a reading falls to between 10% and 90%
  bool knows_topology = false;
  shk_schedule_t schedule;
  shk_criteria_t criteria = {
      .bandwidth_tolerance = 0.9, .latency_margin_ns = 2e3, .oversubscription = 1};
  uint64_t stop_at_batch = UINT64_MAX;

  uint64_t batches = 0;
  double timeouts = 0;  // spent waiting on failed pair tests
  uint64_t stalls = 0;  // waited for: the most in each batch
  double bisection = 0;
  bool finished = false;

  static constexpr double kRate = 50e9;

 private:
  bool Measure(shk_pair_test_kind_t purpose, shk_reading_t *readings, size_t count);
  void Read(const std::vector<uint32_t> &crossings, shk_reading_t *reading);
  void Stall(shk_pair_test_kind_t purpose, shk_reading_t *reading);
  double Share(const std::vector<uint32_t> &crossings, uint32_t from, uint32_t to) const;
  const Node &Now(uint32_t node) const;
  double Uniform();
  double Noise(double width);
  double Disturbance();

  uint32_t nodes_per_leaf_;
  uint64_t random_;
};

#endif
