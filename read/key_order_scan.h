// The rows of a scan by key and then by vnode.
//
// A cursor for every run of every vnode would pin far more blocks than a budget allows. So one scan
// takes the vnodes in turn, and copies a stretch of each; a loser tree merges the stretches. They
// grow as the reader goes on, up to a fixed part of the budget in all. A value that is larger than
// a stretch is read again in its turn. For one thread at a time.
#pragma once

#include <forward_list>
#include <memory>
#include <vector>

#include "read/scan.h"

namespace tidemark::internal {

class KeyOrderScan {
 public:
  // Borrows `scan`, and is the only one to move it.
  KeyOrderScan(Scan& scan, MemoryBudget& budget);
  ~KeyOrderScan();

  void Begin() { Start(std::nullopt); }
  // To the first row at or past (key, vnode), in the scan's direction.
  void Seek(Vnode vnode, std::string_view key) { Start(std::pair(vnode, std::string(key))); }

  bool Valid() const { return tree_.Valid() && status_.ok(); }
  Vnode vnode() const { return static_cast<Vnode>(reverse_ ? tree_.rank() : ~tree_.rank()); }
  const RowView& row() const { return IsLeftOut(tree_.row()) ? scan_.row() : tree_.row(); }
  const absl::Status& status() const { return status_.ok() ? tree_.status() : status_; }
  void Next() {
    tree_.Next();
    if (tree_.Valid() && IsLeftOut(tree_.row())) [[unlikely]]
      ReadAgain();
  }

 private:
  class Stretch;

  // A scan gives no deletes, so a stretch marks such a row as one.
  static bool IsLeftOut(const RowView& row) { return row.is_delete; }
  void Start(const std::optional<std::pair<Vnode, std::string>>& place);
  void ReadAgain();

  Scan& scan_;
  BlockHeap& heap_;
  const bool reverse_;
  const std::optional<uint64_t> limit_;
  const std::span<const VnodeSet::Interval> vnodes_;
  size_t vnode_count_ = 0;
  size_t stretch_bytes_;
  MemoryCharge charge_;
  std::forward_list<Stretch> stretches_;  // Of the vnodes that have rows.
  LoserTree tree_;
  std::string key_after_;  // The row that is read again.
  absl::Status status_;
};

}  // namespace tidemark::internal
