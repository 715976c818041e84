// Frozen rows of the write buffer, sorted by vnode and key. Immutable, so any thread may read it.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "buffer/sorted_rows.h"

namespace tidemark::internal {

class Segment;

// A segment is frozen before its epoch is known, so that is kept beside it.
struct EpochSegment {
  std::shared_ptr<const Segment> segment;
  Epoch min_epoch = 0;  // Of all rows, unless the segment was fused. Then scans take none below.
  Epoch max_epoch = 0;  // Rows above it do not count.

  SortedRows RowsOf(Vnode vnode) const;
  SortedRows RowsOfPart(size_t i) const;  // Of the segment's i-th vnode.
  // The key's newest version at or below `epoch`.
  std::optional<RowView> Find(Vnode vnode, std::string_view key, Epoch epoch) const;
};

class Segment {
 public:
  // Keeps the newest row of each key, unless a later marker is over it.
  Segment(std::shared_ptr<const RowArena> arena, MemoryBudget& budget);
  explicit Segment(MemoryBudget& budget);  // Empty, for a fusion to fill.

  size_t rows() const { return refs_.size(); }  // Markers count as rows of their own vnodes.
  bool has_markers() const { return !parts_.empty() && IsMarkerVnode(parts_.back().vnode); }
  // Of keys and values. It may still count rows that were replaced in a fusion.
  size_t raw_bytes() const { return raw_bytes_; }
  size_t memory_bytes() const { return arena_bytes_ + charge_.bytes(); }
  // The lowest and the highest key, regardless of vnode. It must have a row.
  std::pair<std::string_view, std::string_view> KeyBounds() const;
  // Calls `visit(vnode, rows)` for each that has any, in order.
  template <typename Visit>
  void ForEachVnode(Visit visit) const {
    size_t begin = 0;
    for (const Part& part : parts_) visit(part.vnode, part.end - std::exchange(begin, part.end));
  }
  const HeapVector<RowRef>& refs() const { return refs_; }

 private:
  friend struct EpochSegment;
  friend class SegmentFusion;

  struct Part {
    Vnode vnode;
    size_t end;  // In `refs_`; it begins where the part before ends.
  };

  void GroupByVnode(const RowArena& arena, MemoryBudget& budget);
  SortedRows RowsOfPart(size_t i) const;
  void DropRowsUnderMarkers();
  void Charge();

  std::vector<std::shared_ptr<const RowArena>> arenas_;
  HeapVector<RowRef> refs_;
  std::vector<Epoch> epochs_;  // Only after a fusion.
  std::vector<Part> parts_;
  size_t raw_bytes_ = 0;
  size_t arena_bytes_ = 0;
  MemoryCharge charge_;
};

}  // namespace tidemark::internal
