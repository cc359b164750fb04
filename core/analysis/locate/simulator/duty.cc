#include "core/analysis/locate/simulator/duty.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/locate/simulator/dice.h"

Span Duty::SpellAfter(double time) const {
  if (IsSteady()) {
    return {0, INFINITY};
  }
  for (auto number = static_cast<uint64_t>(time / period + phase);; number++) {
    const double delay = irregular == 0 ? 0 : Dice(irregular, number, 0).Between(0, 1 - share);
    const double begin = (static_cast<double>(number) - phase + delay) * period;
    const double end = begin + share * period;
    if (end > time) {
      return {begin, end};
    }
  }
}

double Duty::ShareOf(Span span) const {
  double seconds = 0;
  for (double time = span.begin; time < span.end;) {
    const Span spell = SpellAfter(time);
    seconds += std::max(0.0, std::min(spell.end, span.end) - std::max(spell.begin, time));
    time = spell.end;
  }
  return seconds / (span.end - span.begin);
}
