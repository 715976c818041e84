// Finds the values whose vnodes may meet given ones, without looking at the others.
//
// Each interval is filed under the smallest aligned block of 2^level vnodes that holds it. It
// crosses the middle of that block, so disjoint intervals never share one.
#pragma once

#include <bit>
#include <cstdint>
#include <map>

#include "tidemark/vnode_set.h"

namespace tidemark::internal {

template <typename Value>
class VnodeIndex {
 public:
  // If it throws, call Remove.
  void Add(const VnodeSet& vnodes, Value value) {
    for (const VnodeSet::Interval& interval : vnodes.intervals())
      blocks_.emplace(BlockOf(interval), value);
  }

  void Remove(const VnodeSet& vnodes, Value value) noexcept {
    for (const VnodeSet::Interval& interval : vnodes.intervals()) {
      auto [it, end] = blocks_.equal_range(BlockOf(interval));
      while (it != end) it = it->second == value ? blocks_.erase(it) : std::next(it);
    }
  }

  // Visits each value that has one of `vnodes`, and a few that are near, perhaps more than once.
  template <typename Visit>
  void ForEachNear(const VnodeSet& vnodes, Visit visit) const {
    for (const auto [begin, end] : vnodes.intervals()) {
      for (uint32_t level = 0; level <= kVnodeBits; ++level) {
        for (auto it = blocks_.lower_bound(Block(level, begin));
             it != blocks_.end() && it->first <= Block(level, end - 1); ++it)
          visit(it->second);
      }
    }
  }

 private:
  static constexpr uint32_t kVnodeBits = 16;

  static uint32_t Block(uint32_t level, uint32_t vnode) {
    return level << kVnodeBits | vnode >> level;
  }
  static uint32_t BlockOf(const VnodeSet::Interval& interval) {
    return Block(static_cast<uint32_t>(std::bit_width(interval.begin ^ (interval.end - 1))),
                 interval.begin);
  }

  std::multimap<uint32_t, Value> blocks_;
};

}  // namespace tidemark::internal
