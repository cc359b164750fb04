// When a fault that comes and goes is there. Times are simulated seconds.
#ifndef CORE_ANALYSIS_LOCATE_SIMULATOR_DUTY_H
#define CORE_ANALYSIS_LOCATE_SIMULATOR_DUTY_H

#include <cstdint>

struct Span {
  double begin;
  double end;

  Span Part(uint32_t index, uint32_t parts) const {
    const double length = (end - begin) / parts;
    return {begin + index * length, begin + (index + 1) * length};
  }
};

// One spell in each period.
struct Duty {
  double period = 0;       // 0 for a fault that is always there
  double share = 1;        // of the time
  double phase = 0;        // the share of the first period that has passed at time 0
  uint64_t irregular = 0;  // unless 0, the seed that moves each spell about within its period

  bool IsSteady() const { return period == 0; }

  // The first spell that ends after `time`.
  Span SpellAfter(double time) const;

  double ShareOf(Span span) const;

  // The mean over `span` of a figure that is `bad` during the spells, and otherwise 1.
  double Mean(double bad, Span span) const {
    return IsSteady() ? bad : 1 - (1 - bad) * ShareOf(span);
  }
};

#endif
