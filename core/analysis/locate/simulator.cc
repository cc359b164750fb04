#include "core/analysis/locate/simulator.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/random.h"

std::string Ranges(std::vector<uint32_t> nodes) {
  std::sort(nodes.begin(), nodes.end());
  std::string text;
  for (size_t i = 0; i < nodes.size(); i++) {
    const size_t first = i;
    while (i + 1 < nodes.size() && nodes[i + 1] == nodes[i] + 1) {
      i++;
    }
    text += (first == 0 ? "" : ",") + std::to_string(nodes[first]);
    text += i == first ? "" : "-" + std::to_string(nodes[i]);
  }
  return text;
}

namespace {

std::string Describe(const shk_conclusion_t &conclusion) {
  static const char *const kCulprits[] = {"node ", "link ", "group ", "all "};
  static const char *const kSymptoms[] = {" bandwidth", " latency", " unreachable", " corrupt"};
  std::string text = kCulprits[conclusion.scope] +
                     Ranges({conclusion.nodes, conclusion.nodes + conclusion.node_count}) +
                     kSymptoms[conclusion.symptom];
  if (conclusion.sending != conclusion.receiving && conclusion.scope != SHK_BLAME_GROUP) {
    text += conclusion.sending ? " tx" : " rx";
  }
  return text + (conclusion.proof == SHK_PROOF_UNDER_LOAD ? " under load" : "") +
         (conclusion.ambiguous ? " or the rest" : "");
}

}  // namespace

Simulator::Simulator(uint32_t node_count, uint32_t nodes_per_leaf, uint64_t seed)
    : nodes(node_count),
      leaves((node_count + nodes_per_leaf - 1) / nodes_per_leaf),
      schedule{node_count <= 32 ? SHK_SCHEDULE_ALL : SHK_SCHEDULE_SAMPLE, node_count, 8, seed},
      nodes_per_leaf_(nodes_per_leaf),
      random_(shk_mix(seed)) {}

uint32_t Simulator::Below(uint32_t limit) {
  return shk_random_next(&random_) % limit;
}

double Simulator::Uniform() {
  return ((shk_random_next(&random_) >> 11) + 0.5) / (1ULL << 53);
}

double Simulator::Noise(double width) {
  return std::exp(width * std::sqrt(-2 * std::log(Uniform())) * std::cos(2 * M_PI * Uniform()));
}

double Simulator::Disturbance() {
  const double spread = Noise(noise);
  return spread * (Uniform() < dips ? 0.1 + 0.8 * Uniform() : 1);
}

const Simulator::Node &Simulator::Now(uint32_t node) const {
  static const Node kHealthy;
  return batches >= nodes[node].from_batch ? nodes[node] : kHealthy;
}

double Simulator::Share(const std::vector<uint32_t> &crossings, uint32_t from, uint32_t to) const {
  double share = std::fmin(Now(from).tx, Now(to).rx);
  if (from / nodes_per_leaf_ != to / nodes_per_leaf_) {
    for (uint32_t leaf : {from / nodes_per_leaf_, to / nodes_per_leaf_}) {
      share = std::fmin(share,
                        std::fmin(leaves[leaf].each_pair, leaves[leaf].uplinks / crossings[leaf]));
    }
  }
  const auto link = links.empty() ? links.end() : links.find({from, to});
  return link == links.end() ? share : std::fmin(share, link->second);
}

void Simulator::Read(const std::vector<uint32_t> &crossings, shk_reading_t *reading) {
  const uint32_t *ends = reading->node;
  const uint32_t leaf[2] = {ends[0] / nodes_per_leaf_, ends[1] / nodes_per_leaf_};
  const bool crosses = leaf[0] != leaf[1];
  for (int side = 0; side < 2; side++) {
    reading->rate[side] = kRate * Share(crossings, ends[side], ends[1 - side]) * Disturbance();
    reading->corrupt[side] = Uniform() < Now(ends[side]).corrupts ||
                             (crosses && (leaves[leaf[0]].corrupts || leaves[leaf[1]].corrupts));
  }
  const double extra_ns = Now(ends[0]).extra_latency_ns + Now(ends[1]).extra_latency_ns;
  reading->latency_ns = ((crosses ? 2400 : 1100) + extra_ns) / Disturbance();
  const bool broken = reading->rate[0] == 0 || reading->rate[1] == 0;
  reading->outcome = broken ? SHK_READING_FAILED : SHK_READING_DONE;
}

// With as many round trips as a pair test has over TCP, where each may lose either of two packets.
void Simulator::Stall(shk_pair_test_kind_t purpose, shk_reading_t *reading) {
  const auto [low, high] = std::minmax(reading->node[0], reading->node[1]);
  double loss = Now(low).loss + Now(high).loss;
  if (low / nodes_per_leaf_ != high / nodes_per_leaf_) {
    loss += leaves[low / nodes_per_leaf_].loss + leaves[high / nodes_per_leaf_].loss;
  }
  const auto link = lossy_links.find({low, high});
  loss += link == lossy_links.end() ? 0 : link->second;
  if ((loss == 0 && stray_stalls == 0) || purpose == SHK_PAIR_TEST_LOAD ||
      reading->outcome != SHK_READING_DONE) {
    return;
  }
  const bool wary = stalls > 0 && purpose != SHK_PAIR_TEST_SURVEY;
  const int planned = (wary ? 1500 : 270) * (purpose == SHK_PAIR_TEST_CONFIRM ? 2 : 1);
  int trips = 0;
  reading->stalls = Uniform() < stray_stalls;
  for (; trips < planned && reading->stalls < 3; trips++) {
    reading->stalls += Uniform() < 2 * loss;
  }
  reading->latency_ns += reading->stalls * 100e6 / trips;
  reading->outcome = reading->stalls < 3 ? SHK_READING_DONE : SHK_READING_FAILED;
}

bool Simulator::Measure(shk_pair_test_kind_t purpose, shk_reading_t *readings, size_t count) {
  std::vector<uint32_t> crossings(leaves.size());
  for (size_t i = 0; i < count; i++) {
    const uint32_t a = readings[i].node[0] / nodes_per_leaf_;
    const uint32_t b = readings[i].node[1] / nodes_per_leaf_;
    crossings[a] += a != b;
    crossings[b] += a != b;
  }
  bool failed = false;
  uint8_t most_stalls = 0;
  for (size_t i = 0; i < count; i++) {
    Read(crossings, &readings[i]);
    for (float &rate : readings[i].rate) {
      rate *= purpose == SHK_PAIR_TEST_SURVEY && survey_spread > 0 ? Noise(survey_spread) : 1;
    }
    if (purpose < SHK_PAIR_TEST_CONFIRM &&
        std::fmin(readings[i].rate[0], readings[i].rate[1]) < crawl * kRate) {
      readings[i].outcome = SHK_READING_FAILED;
    }
    failed = failed || readings[i].outcome == SHK_READING_FAILED;
    Stall(purpose, &readings[i]);
    most_stalls = std::max(most_stalls, readings[i].stalls);
  }
  stalls += most_stalls;
  timeouts += failed * (purpose >= SHK_PAIR_TEST_CONFIRM ? 1 : 0.3);
  return ++batches < stop_at_batch;
}

std::set<std::string> Simulator::Diagnose() {
  std::vector<uint32_t> all(nodes.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<shk_switch_t> items;
  for (uint32_t first = 0; first < all.size(); first += nodes_per_leaf_) {
    items.push_back({"", 0, &all[first], std::min<uint32_t>(nodes_per_leaf_, all.size() - first)});
  }
  items.push_back({"", 1, all.data(), static_cast<uint32_t>(all.size())});
  const shk_switches_t switches = {items.data(), static_cast<uint32_t>(items.size())};
  criteria.switches = knows_topology ? &switches : nullptr;

  const shk_prober_t prober = {
      [](void *self, shk_pair_test_kind_t purpose, shk_reading_t *readings, size_t count) {
        return static_cast<Simulator *>(self)->Measure(purpose, readings, count);
      },
      [](void *self, uint32_t node) {
        const auto *simulator = static_cast<Simulator *>(self);
        return simulator->batches < simulator->nodes[node].lost_at_batch;
      },
      this};
  shk_diagnosis_t diagnosis;
  std::set<std::string> lines;
  if (shk_diagnose(&schedule, false, &criteria, &prober, &diagnosis) != SHK_OK) {
    lines.insert("out of memory");
  }
  for (size_t i = 0; i < diagnosis.count; i++) {
    const std::string line = Describe(diagnosis.conclusions[i]);
    if (diagnosis.conclusions[i].proof != SHK_PROOF_NONE && !lines.insert(line).second) {
      lines.insert(line + " again");
    }
  }
  bisection = diagnosis.bisection_rate / kRate;
  finished = diagnosis.finished;
  criteria.switches = nullptr;
  shk_diagnosis_free(&diagnosis);
  return lines;
}
