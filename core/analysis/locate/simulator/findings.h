// A diagnosis's proven conclusions, in a form that a test can compare.
#ifndef CORE_ANALYSIS_LOCATE_SIMULATOR_FINDINGS_H
#define CORE_ANALYSIS_LOCATE_SIMULATOR_FINDINGS_H

#include <string>
#include <vector>

#include "core/analysis/locate/diagnosis.h"

struct Finding {
  shk_blame_scope_t scope;
  shk_symptom_t symptom;
  std::vector<uint32_t> nodes;
  bool ambiguous;
  std::string text;  // such as "node 5 bandwidth tx" or "group 4-7 unreachable"
};

std::vector<Finding> FindingsOf(const shk_diagnosis_t &diagnosis);

// Such as "4-6,9".
std::string Ranges(std::vector<uint32_t> nodes);

#endif
