// A writer's private table from a key prefix to its buffered rows of any epoch, in key order.
//
// A join scans a few rows under one prefix, and they lie one or two in each recent epoch. Here they
// are found with one lookup, where a merge would search every one of those epochs' files.
// Generations are as in RowIndex. For one thread at a time.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "base/hash_table.h"
#include "buffer/row_index.h"

namespace tidemark::internal {

class PrefixIndex {
 public:
  using Generation = RowIndex::Generation;

  // A scan copies its entries, so a prefix with more rows is left to the scan order.
  static constexpr size_t kMaxRows = 64;

  struct Entry {
    uint64_t head;  // Of the key after its prefix.
    const BufferedRow* row;
    Generation generation;
  };

  PrefixIndex(MemoryBudget& budget, PrefixRule rule)
      : heap_(budget.heap()),
        rule_(rule),
        charge_(budget, MemoryUse::kWriteBuffer, sizeof(PrefixIndex)) {}

  // The row is newer than all before it.
  void Add(const BufferedRow* row, Generation generation);
  // The newest row of each key with this prefix since its marker, and that marker, among those of
  // any prefix with the same hash. Nothing if they are not all known. Good until the next change.
  std::optional<std::span<const Entry>> Find(Vnode vnode, std::string_view prefix);

  void ForgetBelow(Generation generation) { oldest_ = generation; }
  // Gives memory back if it is far more than `rows` need.
  void ShrinkFor(size_t rows);

 private:
  static constexpr size_t kShards = 16;

  struct Group {
    HeapVector<Entry> entries;
    // Rows of earlier generations may be missing, but for those after a marker.
    Generation complete_from = 0;
  };
  struct Spread {
    size_t operator()(KeyHash hash) const { return static_cast<size_t>(hash); }
  };
  using Shard = HashMap<KeyHash, Group, Spread>;

  Shard& ShardOf(KeyHash hash) { return shards_[(static_cast<uint64_t>(hash) >> 56) % kShards]; }
  void Prune(Group& group) const;
  void Insert(const Entry& entry, HeapVector<Entry>& entries);
  void Charge();

  BlockHeap& heap_;
  const PrefixRule rule_;
  std::array<Shard, kShards> shards_;
  Generation oldest_ = 0;
  size_t added_ = 0;     // Since the last sweep, with the rows that it left.
  size_t capacity_ = 0;  // Of all groups, in entries.
  MemoryCharge charge_;
};

}  // namespace tidemark::internal
