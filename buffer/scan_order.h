// The order of the rows in an arena that is still being written, kept only if someone scans it.
//
// Each vnode has an unsorted tail and a few sorted arrays. A scan sorts just the tail, and arrays
// are merged geometrically, so alternating puts and scans never sort everything again.
#pragma once

#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "buffer/row_arena.h"
#include "tidemark/vnode_set.h"

namespace tidemark::internal {

// What a scan keeps of a writer's newest rows. Later writes do not change it.
struct ActiveRows {
  struct Array {
    Vnode vnode;
    std::shared_ptr<const std::vector<RowRef>> refs;
  };

  std::shared_ptr<const RowArena> arena;
  absl::InlinedVector<Array, 4> arrays;  // By vnode, and then oldest first.
};

// For one thread at a time.
class ScanOrder {
 public:
  explicit ScanOrder(MemoryBudget& budget) : charge_(budget, MemoryUse::kWriteBuffer) {}

  // Always takes the same arena. Appends the arrays of `vnodes`.
  void Pin(const RowArena& arena, std::span<const VnodeSet::Interval> vnodes, ActiveRows& out);
  // How many of the arena's rows a scan may have seen.
  uint32_t rows() const { return rows_; }

 private:
  struct Order {
    std::vector<RowRef> tail;
    std::vector<std::shared_ptr<std::vector<RowRef>>> arrays;  // Oldest and largest first.
  };

  void SortTail(Order& order);

  absl::flat_hash_map<Vnode, Order> orders_;
  RowArena::Position position_;
  uint32_t rows_ = 0;
  std::vector<RowRef> scratch_;
  MemoryCharge charge_;
};

}  // namespace tidemark::internal
