// The one visibility rule, for gets, scans, flushes and merges.
//
// At an epoch, take the key's newest version at or below it. The key is absent if that version is a
// delete, is hidden by the newest marker of its prefix at or below that epoch, or is dead under the
// vnode's watermark at that epoch.
//
// A key watermark kills all versions of a key alike, so callers apply it first, by cutting their
// range to Alive::keys. What is left for each row is its time.
#pragma once

#include "iterator/cursor.h"
#include "version/vnode_watermarks.h"

namespace tidemark::internal {

// Whether a key is there, given its newest version.
inline bool IsPresent(const RowView& newest, EventTime min_time) {
  return !newest.is_delete && newest.time >= min_time;
}

// One version of a prefix's delete, and the rank of its source. Whatever joins rows with a marker
// of their epoch leaves out those that came before it.
struct Marker {
  bool Hides(uint64_t row_rank, Epoch row_epoch) const {
    return row_rank < rank || (row_rank == rank && row_epoch < epoch);
  }

  uint64_t rank = 0;  // As it is, it hides nothing.
  Epoch epoch = 0;
};

// Says which of a key's versions some epoch from the safe one up can see.
class VersionSieve {
 public:
  enum class Verdict : uint8_t {
    kDrop,
    kKeep,
    kDelete,          // Keep it as a delete: it is absent, but hides what is older.
    kDeleteIfNeeded,  // The same, but all that it can still hide lies in other files.
  };

  // `min_time` is that of the watermark at the safe epoch.
  VersionSieve(Epoch safe_epoch, EventTime min_time)
      : safe_epoch_(safe_epoch), min_time_(min_time) {}

  // Takes each key's versions newest first.
  Verdict Judge(const RowView& row, bool repeats_key) {
    if (repeats_key && (newer_epoch_ <= safe_epoch_ || newer_epoch_ == row.epoch))
      return Verdict::kDrop;
    newer_epoch_ = row.epoch;
    if (IsPresent(row, min_time_)) return Verdict::kKeep;
    return row.epoch <= safe_epoch_ ? Verdict::kDeleteIfNeeded : Verdict::kDelete;
  }

 private:
  const Epoch safe_epoch_;
  const EventTime min_time_;
  Epoch newer_epoch_ = 0;
};

}  // namespace tidemark::internal
