#include "core/analysis/locate/simulator/findings.h"

#include <algorithm>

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
         (conclusion.ambiguous ? " or the rest" : "") +
         (conclusion.intermittent ? " intermittent" : "");
}

}  // namespace

std::vector<Finding> FindingsOf(const shk_diagnosis_t &diagnosis) {
  std::vector<Finding> findings;
  for (size_t i = 0; i < diagnosis.count; i++) {
    const shk_conclusion_t &conclusion = diagnosis.conclusions[i];
    if (conclusion.proof != SHK_PROOF_NONE) {
      findings.push_back({conclusion.scope,
                          conclusion.symptom,
                          {conclusion.nodes, conclusion.nodes + conclusion.node_count},
                          conclusion.ambiguous,
                          Describe(conclusion)});
    }
  }
  return findings;
}
