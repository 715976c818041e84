// Makes one segment of several, a few vnodes at a time. It shares their rows, less the versions
// that no epoch from the safe one on can see. For one thread at a time.
#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "buffer/row_sort.h"
#include "buffer/segment.h"

namespace tidemark::internal {

class SegmentFusion {
 public:
  // `inputs` are oldest first.
  SegmentFusion(std::vector<EpochSegment> inputs, Epoch safe_epoch, MemoryBudget& budget);

  std::span<const EpochSegment> inputs() const { return inputs_; }
  // Fuses whole vnodes until it has read `rows`. Gives the result at the end, and null before.
  std::shared_ptr<const Segment> Advance(size_t rows);

 private:
  static constexpr uint32_t kNoVnode = UINT32_MAX;

  uint32_t NextVnodeOf(size_t input) const;
  // Which of an input's rows a marker hides from every epoch that can be read. Empty if none.
  std::vector<bool> HiddenIn(size_t input, Vnode vnode, const SortedRows& rows) const;
  void AppendVnode(Vnode vnode, std::span<const VersionRef> versions);

  std::vector<EpochSegment> inputs_;
  bool has_markers_ = std::ranges::any_of(
      inputs_, [](const EpochSegment& input) { return input.segment->has_markers(); });
  std::vector<size_t> next_parts_;
  Epoch safe_epoch_;
  std::shared_ptr<Segment> output_;
};

}  // namespace tidemark::internal
