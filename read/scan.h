// The keys that are present at an epoch, by vnode and then by key.
//
// A vnode is read in legs, each a fresh start of the merge. A leg ends early where the writer knows
// a range to be empty, or where a marker hides many rows; the next then goes round those.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "buffer/empty_ranges.h"
#include "iterator/visibility.h"
#include "read/queue_fronts.h"
#include "read/vnode_rows.h"

namespace tidemark::internal {

inline bool IsOneVnode(std::span<const VnodeSet::Interval> vnodes) {
  return vnodes.size() == 1 && vnodes[0].end - vnodes[0].begin == 1;
}

// What a scan reads. It holds all of it, so the answers stay the same whatever happens later.
struct ScanSource {
  std::shared_ptr<const TableView> view;
  std::shared_ptr<const VnodeWatermarks> watermarks;
  Epoch epoch = 0;
  absl::InlinedVector<VnodeSet::Interval, 1> vnodes;
  // The rest is a writer's.
  std::optional<EmptyRanges::Visit> empty_ranges = {};
  QueueFronts* fronts = nullptr;  // Only Begin uses them.
};

// The prefix of every key that such a scan can give, or else empty. It borrows from `options`.
std::string_view SharedPrefix(const ScanOptions& options, PrefixRule rule);

// For one thread at a time. It starts before its first row: call Begin or Seek.
class Scan {
 public:
  // Takes the bounds, the direction and the warmup from `options`. The limit only guides
  // prefetching, and the order is always by vnode. Borrows `source`.
  Scan(const ScanSource& source, const ScanOptions& options);
  Scan(const Scan&) = delete;
  Scan& operator=(const Scan&) = delete;

  // A writer fills these, and then calls NoteOwnRows, before the scan starts.
  PinnedRows& own_rows() { return own_; }
  void NoteOwnRows();

  void Begin();
  // To the first row at or past (vnode, key), in the scan's direction.
  void Seek(Vnode vnode, std::string_view key);
  // To the first row of `vnode` in `keys`, which it borrows; and the scan then ends with that
  // vnode. `goes_on` says that the caller will take the scan's next vnode next.
  void SeekWithin(Vnode vnode, const KeyRange& keys, std::optional<uint64_t> limit, bool goes_on);
  void ForgetPrefetch() { rows_.ForgetPrefetch(); }

  bool Valid() const { return rows_.tree().Valid(); }
  Vnode vnode() const { return vnode_; }
  const RowView& row() const { return rows_.tree().row(); }
  const absl::Status& status() const { return status_.ok() ? rows_.tree().status() : status_; }
  void Next() {
    LoserTree& tree = rows_.tree();
    tree.Next();
    if (!tree.Valid() || tree.repeats_key() || !IsPresent(tree.row(), rows_.min_time()) ||
        (checks_markers_ && !IsPlainlyUnhidden(tree.row()))) [[unlikely]]
      Settle();
  }

  const ReadPlan& plan() const { return plan_; }

 private:
  bool reverse() const { return plan_.selection.reverse; }
  bool IsPlainlyUnhidden(const RowView& row) const {
    return marker_.rank == 0 && !looked_up_.empty() && row.key.starts_with(looked_up_);
  }

  void StartVnode(Vnode vnode, const KeyRange& keys, QueueFronts* fronts = nullptr);
  // Reads `rest_`, up to the end of the front or of the prefix that was looked up, if it is asked
  // to.
  void StartLeg(const QueueFront* front = nullptr, bool ends_with_prefix = false);
  void MoveEdge(std::string_view edge);  // Of `rest_`, in the scan's direction. It borrows `edge`.
  bool JumpFrom(std::optional<std::string_view> edge, uint64_t least_rows);
  bool LookUpMarker(std::string_view prefix);  // False after an error.
  bool IsHidden(const RowView& row);
  // Moves on to a key that is present.
  void Settle();
  bool CheckIsAhead(std::string_view key);
  void PassDeadKey(bool is_hidden);
  void EndStretch(std::optional<std::string_view> live_key);

  const ScanSource& source_;
  PinnedRows own_;
  std::optional<Key> from_;
  std::optional<Key> to_;
  Key prefix_;
  std::optional<Key> prefix_end_;
  ReadPlan plan_;
  VnodeRows rows_;
  bool has_markers_;
  absl::Status status_;

  std::string seek_key_;
  VnodeSet::Interval only_vnode_{};
  bool ends_with_vnode_ = false;
  Vnode vnode_ = 0;
  KeyRange window_;  // All that is wanted of the vnode.
  KeyRange rest_;    // The part of that from the start of this leg on.
  std::string edge_;
  std::optional<std::string> leg_end_;  // If another leg follows.
  EmptyRange jumped_;
  std::shared_ptr<const QueueFront> front_;

  bool checks_markers_ = false;
  std::string looked_up_;        // A prefix of this vnode.
  Marker marker_;                // Its newest.
  uint32_t marker_ordinal_ = 0;  // If that is among the writer's own rows.
  uint32_t hidden_keys_ = 0;
  bool has_floor_ = false;  // The leg leaves out what that marker hides.

  // The dead rows since the last key that was present.
  bool is_at_window_edge_ = false;
  uint64_t dead_rows_ = 0;
  uint64_t next_look_ = 0;  // At so many, the writer's memory is asked.
  std::string first_dead_;
  std::string last_dead_;
};

}  // namespace tidemark::internal
