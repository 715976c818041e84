// The watermark of each vnode of a table, at one epoch.
//
// Immutable, so any thread may read it. Neighbouring vnodes with an equal bound share one span.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/keys.h"
#include "tidemark/table.h"
#include "tidemark/writer.h"

namespace tidemark::internal {

inline constexpr EventTime kMinTime = std::numeric_limits<EventTime>::min();
inline constexpr EventTime kMaxTime = std::numeric_limits<EventTime>::max();

// What a watermark leaves alive. All three kinds come down to this, so nothing else tells them
// apart: an ascending one raises `keys.lower`, a descending one sets `keys.upper`.
struct Alive {
  KeyRange keys = {};
  EventTime min_time = kMinTime;
};

class VnodeWatermarks {
 public:
  struct Advanced {
    std::shared_ptr<const VnodeWatermarks> watermarks;
    std::vector<Watermark> moved;  // Just the vnodes that moved, one group for each bound.
    uint64_t steps_back = 0;
  };

  // A vnode and those after it up to `end`, which have one watermark or none.
  struct Span {
    uint32_t end;
    const Alive& alive;
  };

  explicit VnodeWatermarks(WatermarkKind kind);

  // Applies `watermarks` in turn, keeping each vnode's furthest. Their bounds suit the kind.
  Advanced Advance(std::span<const Watermark> watermarks) const;

  const Alive& AliveIn(Vnode vnode) const { return SpanOf(vnode).alive; }
  Span SpanOf(Vnode vnode) const {
    const size_t i = IndexOf(vnode);
    const uint32_t end = i + 1 < spans_.size() ? spans_[i + 1].begin : kEnd;
    return {end, spans_[i].mark ? spans_[i].mark->alive : kAllAlive};
  }
  std::optional<Bound> BoundOf(Vnode vnode) const;
  // Whether `holds` is true of what is alive in each of `vnodes`.
  template <typename Predicate>
  bool AllOf(const VnodeSet& vnodes, Predicate holds) const {
    for (const auto [begin, end] : vnodes.intervals()) {
      for (uint32_t vnode = begin; vnode < end;) {
        const Span span = SpanOf(static_cast<Vnode>(vnode));
        if (!holds(span.alive)) return false;
        vnode = span.end;
      }
    }
    return true;
  }

  // One group for each bound, in the order of their lowest vnodes.
  std::vector<Watermark> Groups() const;
  bool empty() const { return spans_.size() == 1 && !spans_[0].mark; }
  size_t span_count() const { return spans_.size(); }

 private:
  static constexpr uint32_t kEnd = uint32_t{UINT16_MAX} + 1;
  static constexpr Alive kAllAlive{};

  // Never moved: `alive` points into it.
  struct Mark {
    Mark(WatermarkKind kind, Bound value);
    Mark(const Mark&) = delete;
    bool HidesMoreThan(const Mark& other) const;

    Bound bound;
    std::optional<std::string> end;
    Alive alive;
  };
  struct Start {
    uint32_t begin;
    std::shared_ptr<const Mark> mark;
  };

  size_t IndexOf(Vnode vnode) const {
    return PartitionPoint(1, spans_.size(), [&](size_t i) { return spans_[i].begin <= vnode; }) - 1;
  }
  static std::vector<Watermark> GroupsOf(std::span<const Start> spans);

  WatermarkKind kind_;
  std::vector<Start> spans_;  // The first begins at 0; each lasts until the next.
};

}  // namespace tidemark::internal
