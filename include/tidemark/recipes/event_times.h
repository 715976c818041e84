// Sums of event times that stop at the ends of time. Sources do send those: a first watermark is
// often the lowest time there is, and the last the highest.
#pragma once

#include <tidemark/tidemark.h>

#include <limits>

namespace tidemark::recipes {

// `span` is 0 or more.
inline EventTime Earlier(EventTime time, EventTime span) {
  constexpr EventTime kFirst = std::numeric_limits<EventTime>::min();
  return time < kFirst + span ? kFirst : time - span;
}

inline EventTime Later(EventTime time, EventTime span) {
  constexpr EventTime kLast = std::numeric_limits<EventTime>::max();
  return time > kLast - span ? kLast : time + span;
}

// The start of the tumbling window that holds `time`. The first window may be cut short.
inline EventTime WindowOf(EventTime time, EventTime width) {
  const EventTime offset = time % width;
  return Earlier(time, offset < 0 ? offset + width : offset);
}

}  // namespace tidemark::recipes
