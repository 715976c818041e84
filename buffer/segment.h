// Frozen rows of the write buffer, sorted by vnode and key. Immutable, so any thread may read it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "buffer/row_sort.h"
#include "buffer/sorted_rows.h"
#include "tidemark/vnode_set.h"

namespace tidemark::internal {

class Segment;

// A segment is frozen before its epoch is known, so that is kept beside it.
struct EpochSegment {
  std::shared_ptr<const Segment> segment;
  Epoch min_epoch = 0;  // Of all rows, unless the segment was merged from several.
  Epoch max_epoch = 0;  // Rows above it do not count.

  SortedRows RowsOf(Vnode vnode) const;
  SortedRows RowsOfPart(size_t i) const;  // Of the segment's i-th vnode.
  // The key's newest version at or below `epoch`.
  std::optional<RowView> Find(Vnode vnode, std::string_view key, Epoch epoch) const;
};

class Segment {
 public:
  // Keeps the newest row of each key.
  Segment(std::shared_ptr<const RowArena> arena, MemoryBudget& budget);
  // Shares the rows of `inputs`, which are oldest first, less the versions that no epoch from
  // `safe_epoch` on can see.
  Segment(std::span<const EpochSegment> inputs, Epoch safe_epoch, MemoryBudget& budget);

  size_t rows() const { return refs_.size(); }
  // Of keys and values. It may still count rows that were replaced in a merge.
  size_t raw_bytes() const { return raw_bytes_; }
  size_t memory_bytes() const { return arena_bytes_ + charge_.bytes(); }
  VnodeSet vnodes() const;
  const HeapVector<RowRef>& refs() const { return refs_; }

 private:
  friend struct EpochSegment;

  struct Part {
    Vnode vnode;
    size_t end;  // In `refs_`; it begins where the part before ends.
  };

  void GroupByVnode(const RowArena& arena, MemoryBudget& budget);
  void AppendVnode(Vnode vnode, std::span<const VersionRef> versions, Epoch safe_epoch);
  void Charge();

  std::vector<std::shared_ptr<const RowArena>> arenas_;
  HeapVector<RowRef> refs_;
  std::vector<Epoch> epochs_;  // Only after a merge.
  std::vector<Part> parts_;
  size_t raw_bytes_ = 0;
  size_t arena_bytes_ = 0;
  MemoryCharge charge_;
};

}  // namespace tidemark::internal
