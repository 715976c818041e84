// One writer's private rows, and its index of those that it has frozen.
//
// A write only appends to the active arena. The hash index is made by the first get, the prefix
// index by the first scan under a prefix, and the scan order by the first other scan, so a writer
// pays only for the reads that it does. With either index, frozen arenas are kept even after their
// flush, as a cache of rows, until they expire or memory is wanted. For one thread at a time.
//
// A call that throws has changed no row. The indexes can be made again, so they are given up for
// lack of memory.
#pragma once

#include <deque>
#include <memory>

#include "absl/functional/function_ref.h"
#include "base/tuning.h"
#include "buffer/prefix_index.h"
#include "buffer/row_index.h"
#include "buffer/scan_order.h"
#include "buffer/segment.h"

namespace tidemark::internal {

class WriteBuffer {
 public:
  // Of an arena's rows, whose keys it borrows.
  struct Extent {
    std::string_view min_key;
    std::string_view max_key;
    EventTime max_time = kMinTime;  // Of the puts.
  };

  // The writer's rows will be of epochs above `after_epoch`.
  WriteBuffer(MemoryBudget& budget, const Tuning& tuning, Epoch after_epoch, PrefixRule prefix)
      : budget_(budget),
        block_bytes_(tuning.buffer_block_bytes),
        prefix_(prefix),
        frozen_through_(after_epoch) {}

  bool HasRoomFor(const Write& write) const { return active_ && active_->HasRoomFor(write); }
  // Returns whether that took more memory.
  bool Add(const Write& write) {
    if (!active_) [[unlikely]]
      active_ = std::make_shared<RowArena>(budget_, block_bytes_);
    const size_t before = active_->bytes();
    if (write.time) extent_.max_time = std::max(extent_.max_time, *write.time);
    if (IsMarkerVnode(write.vnode)) [[unlikely]] {
      has_markers_ = true;
      fixed_rows_ = active_->rows();
    }
    if (is_indexed()) {
      AddIndexed(write);
    } else {
      active_->Append(write);
    }
    return active_->bytes() != before;
  }

  // The key's newest row, if that is of an epoch above indexed_above(); and perhaps if it is not.
  // A marker stands for the rows that it hides.
  const BufferedRow* Find(Vnode vnode, std::string_view key, KeyHash hash) {
    if (!index_) [[unlikely]] {
      if (!active_ && !has_frozen_) return nullptr;
      BuildIndex();
    }
    const RowIndex::Slot& slot = index_->Find(vnode, key, hash);
    return has_markers_ ? NewerOfMarkerAnd(slot, vnode, key) : slot.row;
  }
  void Prefetch(KeyHash hash) {
    if (index_) index_->Prefetch(hash);
  }
  // Unsealed rows count as of the highest epoch.
  Epoch indexed_above() const { return is_indexed() ? indexed_above_ : frozen_through_; }

  void Pin(std::span<const VnodeSet::Interval> vnodes, PinnedRows& out);
  // A scan within one prefix takes two steps, with no write between them. The first starts to load
  // the rows, or gives nothing if the scan needs Pin instead.
  using PrefixEntries = std::span<const PrefixIndex::Entry>;
  std::optional<PrefixEntries> FindPrefix(Vnode vnode, std::string_view prefix);
  void PinPrefix(Vnode vnode, std::string_view prefix, PrefixEntries entries, PinnedRows& out);

  // Of the active rows, with what freezing them will add.
  size_t active_bytes() const {
    return active_ ? active_->bytes() + active_->rows() * sizeof(RowRef) : 0;
  }
  // Freezing takes two steps, with no write between them. The first gives the active rows, or null
  // if there are none. The second lets go of them, once the caller has a safe place for them.
  std::shared_ptr<const Segment> SortActive();
  void Freeze() noexcept;
  // Labels what was frozen since the last seal.
  void Seal(Epoch epoch);
  // Forgets all unsealed rows. `last_seal` is as the constructor's `after_epoch`.
  void Discard(Epoch last_seal);

  // Lets go of the oldest arenas that nobody else holds, until that frees `bytes`. Returns what it
  // did free.
  size_t ReleaseFlushed(size_t bytes);
  // The same, for as long as `is_expired` holds for their rows.
  void ReleaseExpired(absl::FunctionRef<bool(const Extent&)> is_expired);

 private:
  using Generation = RowIndex::Generation;

  struct Kept {
    std::shared_ptr<const RowArena> arena;
    Epoch epoch;
    Extent extent;
  };

  bool is_indexed() const { return index_ || prefixes_; }
  Generation oldest_generation() const {
    return generation_ - static_cast<Generation>(kept_.size());
  }
  // Makes the change, or else drops the indexes.
  template <typename Change>
  void MendIndexes(Change change);
  void AddIndexed(const Write& write);
  const BufferedRow* NewerOfMarkerAnd(const RowIndex::Slot& slot, Vnode vnode,
                                      std::string_view key);
  // Calls `add(row, generation)` for all that a new index must hold, oldest first.
  template <typename Visit>
  void FillIndex(Visit add);
  void BuildIndex();
  void DropIndexes();
  void ReleaseOldest(size_t count);

  MemoryBudget& budget_;
  const size_t block_bytes_;
  const PrefixRule prefix_;
  bool has_markers_ = false;  // Or has had.
  std::shared_ptr<RowArena> active_;
  Extent extent_;  // Of the active rows. It gets its keys when they are sorted.
  // So many active rows are not overwritten in place: a scan may have seen them, or a marker
  // follows.
  uint32_t fixed_rows_ = 0;
  std::unique_ptr<ScanOrder> order_;
  bool has_frozen_ = false;
  Epoch frozen_through_;  // No frozen row is of a later epoch.

  std::unique_ptr<RowIndex> index_;
  std::unique_ptr<PrefixIndex> prefixes_;
  Epoch indexed_above_ = 0;
  std::deque<Kept> kept_;  // The indexed arenas before the active one, oldest first.
  size_t kept_rows_ = 0;
  Generation generation_ = 0;  // The active arena's.
};

}  // namespace tidemark::internal
