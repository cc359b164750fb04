// Healthy clusters, drawn at random from the designs that sites build.
#ifndef CORE_ANALYSIS_LOCATE_SIMULATOR_CLUSTERS_H
#define CORE_ANALYSIS_LOCATE_SIMULATOR_CLUSTERS_H

#include <string>

#include "core/analysis/locate/simulator/simulator.h"

enum class Design {
  kAny,
  kFullBisection,
  kOversubscribed,
  kSeveralLeaves,  // with or without full bisection
};

// From 8 to 2,048, with each doubling as likely as any other.
uint32_t NodeCountOf(uint64_t seed);

Simulator RandomCluster(uint64_t seed, Design design);

const char *NameOf(Routing routing);
std::string Describe(const Simulator &cluster);

#endif
