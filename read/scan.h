// The keys that are present at an epoch, by vnode and then by key.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "buffer/queue_heads.h"
#include "iterator/visibility.h"
#include "read/queue_fronts.h"
#include "read/vnode_rows.h"

namespace tidemark::internal {

// What a scan reads. It holds all of it, so the answers stay the same whatever happens later.
struct ScanSource {
  bool has_one_vnode() const { return vnodes.size() == 1 && vnodes[0].end - vnodes[0].begin == 1; }
  std::shared_ptr<const TableView> view;
  std::shared_ptr<const VnodeWatermarks> watermarks;
  Epoch epoch = 0;
  absl::InlinedVector<VnodeSet::Interval, 1> vnodes;
  PinnedRows own;
  // For a forward scan of one vnode: what its writer knows to be empty.
  std::optional<QueueHeads::Head> queue_head;
  std::shared_ptr<const QueueFront> queue_front;  // If given, it covers the head.
};

// The first `length` bytes of every key that such a scan can give, if they all share them. It
// borrows from `options`.
std::optional<std::string_view> SharedPrefix(const ScanOptions& options, size_t length);

// For one thread at a time. It starts before its first row: call Begin or Seek.
class Scan {
 public:
  // Takes the bounds, the direction and the warmup from `options`. The limit only guides
  // prefetching, and the order is always by vnode. Borrows `source`.
  Scan(const ScanSource& source, const ScanOptions& options);
  Scan(const Scan&) = delete;
  Scan& operator=(const Scan&) = delete;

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
  const absl::Status& status() const { return rows_.tree().status(); }
  void Next() {
    LoserTree& tree = rows_.tree();
    tree.Next();
    if (!tree.Valid() || tree.repeats_key() || !IsPresent(tree.row(), rows_.min_time()))
        [[unlikely]]
      Settle();
  }

  const ReadPlan& plan() const { return plan_; }
  const KeyRange& bounds() const { return bounds_; }  // As the options gave them.
  uint64_t rows_skipped() const { return rows_skipped_; }

 private:
  void StartVnode(Vnode vnode, const KeyRange& keys);
  // Moves on to a key that is present.
  void Settle();

  const ScanSource& source_;
  std::optional<Key> from_;
  std::optional<Key> to_;
  Key prefix_;
  std::optional<Key> prefix_end_;
  KeyRange bounds_;
  ReadPlan plan_;
  VnodeRows rows_;
  std::string seek_key_;
  VnodeSet::Interval only_vnode_{};
  bool ends_with_vnode_ = false;
  bool is_in_front_ = false;
  Vnode vnode_ = 0;
  uint64_t rows_skipped_ = 0;
};

}  // namespace tidemark::internal
