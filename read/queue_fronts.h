// Copies of the next rows of a writer's queues, so that most pops open no file.
//
// A front stands in for a view over a short range of one vnode's keys; the writer's active rows lie
// over it as over the view. Views never change and watermarks only rise, so it holds for as long as
// the writer has that view.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/hash_table.h"
#include "read/table_view.h"
#include "tidemark/key.h"

namespace tidemark::internal {

// All rows of the view that are present from `begin` up to `end`, or to the end of the vnode.
struct QueueFront {
  QueueFront(MemoryBudget& budget, size_t block_bytes, size_t most_rows)
      : arena(budget, block_bytes, MemoryUse::kPrefetch),
        charge(budget, MemoryUse::kPrefetch, sizeof(QueueFront) + most_rows * sizeof(RowRef)) {
    refs.reserve(most_rows);
  }

  std::vector<RowRef> refs;
  Key begin;
  std::optional<Key> end;
  RowArena arena;
  MemoryCharge charge;
};

// For one thread at a time.
class QueueFronts {
 public:
  static constexpr uint64_t kMaxScanRows = 4;  // A scan with a higher limit gains little.

  struct Queue {
    Vnode vnode;
    std::string_view name;    // Tells it from the vnode's other queues.
    std::string_view head;    // Where its scan starts.
    std::string_view prefix;  // Of all its keys. No others are read.
  };

  // One that covers the head, or null. It reads ahead only as far as the queue's earlier scans of
  // this view have earned, and leaves any failure for the scan to find.
  std::shared_ptr<const QueueFront> FrontOf(const Queue& queue,
                                            const std::shared_ptr<const TableView>& view,
                                            const VnodeWatermarks& watermarks);
  void Clear() { entries_.clear(); }

 private:
  struct Entry {
    size_t scans = 0;
    std::shared_ptr<const QueueFront> front;
  };

  std::weak_ptr<const TableView> view_;
  HashMap<std::pair<Vnode, KeyHash>, Entry> entries_;
};

}  // namespace tidemark::internal
