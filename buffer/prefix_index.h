// A writer's private table from a key prefix to its buffered rows of any epoch, in key order.
//
// A join scans a few rows under one prefix, and they lie one or two in each recent epoch. Here they
// are found with one lookup, where a merge would search every one of those epochs' files.
// Rows wait in a short queue while their groups are loaded from memory.
// Generations are as in RowIndex. After an exception it is fit only to be destroyed. For one thread
// at a time.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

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
        shards_(kShards, NewShard(kFewestSlots)),
        charge_(budget, MemoryUse::kWriteBuffer, sizeof(PrefixIndex)) {}

  // The row is newer than all before it.
  void Add(const BufferedRow* row, Generation generation);
  // The newest row of each key with this prefix since its marker, and that marker, among those of
  // any prefix with the same hash. Nothing if they are not all known. Good until the next change.
  std::optional<std::span<const Entry>> Find(Vnode vnode, std::string_view prefix);

  void ForgetBelow(Generation generation) { oldest_ = generation; }
  // Gives memory back if it is far more than `rows` need; unless most of it is wanted, only as
  // more rows come, so that no call takes long.
  void ShrinkFor(size_t rows);

 private:
  static constexpr size_t kShards = 32;
  static constexpr size_t kFewestSlots = 4;
  static constexpr size_t kQueued = 8;

  struct Queued {
    uint64_t tag;
    Entry entry;
  };

  struct Group {
    uint64_t tag;  // Of its prefix's hash. 0: the slot is free.
    HeapVector<Entry> entries;
    // Rows of earlier generations may be missing, but for those after a marker.
    Generation complete_from = 0;
    Generation oldest = 0;  // No entry is older.
  };
  // Probed linearly, so that one prefetch brings a group. Its size is a power of two.
  struct Shard {
    size_t HomeOf(uint64_t tag) const { return (tag >> 1) & (slots.size() - 1); }
    Group& SlotFor(uint64_t tag);  // Its group, or a free slot.

    HeapVector<Group> slots;
    size_t groups = 0;
    size_t capacity = 0;  // Of all groups, in entries.
  };

  Shard& ShardOf(uint64_t tag) { return shards_[(tag >> 56) % kShards]; }
  Shard NewShard(size_t slots) const;
  void Rebuild(Shard& shard, size_t slots) const;
  void TakeFromQueue();
  void Prune(Group& group) const;
  void Insert(const Entry& entry, HeapVector<Entry>& entries);
  void SweepNextShard();
  void Charge();

  BlockHeap& heap_;
  const PrefixRule rule_;
  std::vector<Shard> shards_;
  std::array<Queued, kQueued> queue_{};  // A ring, from `taken_` up to `queued_`.
  size_t taken_ = 0;
  size_t queued_ = 0;
  Generation oldest_ = 0;
  size_t added_ = 0;          // Since the last sweep, with the rows that it left.
  size_t unswept_ = 0;        // Shards.
  size_t left_by_sweep_ = 0;  // Rows.
  MemoryCharge charge_;
};

}  // namespace tidemark::internal
