// One writer's private rows, and its index of those that it has frozen.
//
// A write only appends to the active arena. The hash index is made by the first get, and the scan
// order by the first scan, so a writer that does neither pays for neither. With an index, frozen
// arenas are kept even after their flush, as a cache of rows, until memory is wanted.
// For one thread at a time.
#pragma once

#include <list>
#include <memory>

#include "base/tuning.h"
#include "buffer/row_index.h"
#include "buffer/scan_order.h"
#include "buffer/segment.h"

namespace tidemark::internal {

class WriteBuffer {
 public:
  // The writer's rows will be of epochs above `after_epoch`.
  WriteBuffer(MemoryBudget& budget, const Tuning& tuning, Epoch after_epoch)
      : budget_(budget), block_bytes_(tuning.buffer_block_bytes), frozen_through_(after_epoch) {}

  bool HasRoomFor(const Write& write) const { return active_ && active_->HasRoomFor(write); }
  // Returns whether that took more memory.
  bool Add(const Write& write) {
    if (!active_) [[unlikely]]
      active_ = std::make_shared<RowArena>(budget_, block_bytes_);
    const size_t before = active_->bytes();
    if (index_) {
      AddIndexed(write);
    } else {
      active_->Append(write);
    }
    return active_->bytes() != before;
  }

  // The key's newest row, if that is of an epoch above indexed_above(); and perhaps if it is not.
  const BufferedRow* Find(Vnode vnode, std::string_view key, KeyHash hash) {
    if (!index_) [[unlikely]] {
      if (!active_ && !has_frozen_) return nullptr;
      BuildIndex();
    }
    return index_->Find(vnode, key, hash).row;
  }
  void Prefetch(KeyHash hash) {
    if (index_) index_->Prefetch(hash);
  }
  // Unsealed rows count as of the highest epoch.
  Epoch indexed_above() const { return index_ ? indexed_above_ : frozen_through_; }

  void Pin(std::span<const VnodeSet::Interval> vnodes, ActiveRows& out);

  // Of the active rows, with what freezing them will add.
  size_t active_bytes() const {
    return active_ ? active_->bytes() + active_->rows() * sizeof(RowRef) : 0;
  }
  // Null if there are no active rows.
  std::shared_ptr<const Segment> Freeze();
  // Labels what was frozen since the last seal.
  void Seal(Epoch epoch);
  // Forgets all unsealed rows. `last_seal` is as the constructor's `after_epoch`.
  void Discard(Epoch last_seal);

  // Lets go of the oldest arenas that nobody else holds, until that frees `bytes`. Returns what it
  // did free.
  size_t ReleaseFlushed(size_t bytes);

 private:
  struct Kept {
    std::shared_ptr<const RowArena> arena;
    Epoch epoch;
  };

  void AddIndexed(const Write& write);
  void BuildIndex();
  void DropIndex();

  MemoryBudget& budget_;
  const size_t block_bytes_;
  std::shared_ptr<RowArena> active_;
  std::unique_ptr<ScanOrder> order_;
  bool has_frozen_ = false;
  Epoch frozen_through_;  // No frozen row is of a later epoch.

  std::unique_ptr<RowIndex> index_;
  Epoch indexed_above_ = 0;
  std::list<Kept> kept_;  // The indexed arenas before the active one, oldest first.
  size_t kept_rows_ = 0;
  RowIndex::Generation generation_ = 0;  // The active arena's.
};

}  // namespace tidemark::internal
