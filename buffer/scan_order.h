// The order of the rows in an arena that is still being written, kept only if someone scans it.
//
// Each vnode has an unsorted tail and a few sorted arrays. A scan sorts just the tail, and arrays
// are merged geometrically, so alternating puts and scans never sort everything again.
#pragma once

#include <memory>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "base/hash_table.h"
#include "buffer/pinned_rows.h"
#include "tidemark/vnode_set.h"

namespace tidemark::internal {

// For one thread at a time.
class ScanOrder {
 public:
  explicit ScanOrder(MemoryBudget& budget) : charge_(budget, MemoryUse::kWriteBuffer) {}

  // Always takes the same arena. Appends the arrays of `vnodes`, and then those of their markers.
  void Pin(const RowArena& arena, std::span<const VnodeSet::Interval> vnodes, PinnedRows& out);

 private:
  struct Order {
    std::vector<RowRef> tail;
    // Oldest and largest first.
    absl::InlinedVector<std::shared_ptr<std::vector<RowRef>>, 2> arrays;
  };

  void SortTail(Order& order);

  HashMap<Vnode, Order> orders_;
  RowArena::Position position_;
  std::vector<RowRef> scratch_;
  MemoryCharge charge_;
};

}  // namespace tidemark::internal
