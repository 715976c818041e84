// The rows of a view, one vnode at a time, as one loser tree over its segments and runs.
//
// It yields what each source selects, so a key may come several times, newest first. Making one
// allocates nothing. For one thread at a time.
#pragma once

#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "buffer/pinned_rows.h"
#include "iterator/loser_tree.h"
#include "iterator/visibility.h"
#include "read/run_cursor.h"

namespace tidemark::internal {

class VnodeRows {
 public:
  // Borrows both.
  VnodeRows(const TableView& view, const ReadPlan& plan)
      : view_(view), plan_(plan), ahead_(plan, *view.io) {}
  VnodeRows(const VnodeRows&) = delete;
  VnodeRows& operator=(const VnodeRows&) = delete;

  // To the first row of `vnode` that is both in the plan and in `keys`, which it borrows, as it
  // does a writer's `own` rows. Vnodes come in the plan's order, or else after ForgetPrefetch.
  // If `copied` is given, it has all that the view has of `keys`, and is read in its place. All of
  // `keys` are under `floor`, and what that hides of the view is left out unread.
  void Start(Vnode vnode, const KeyRange& keys = {}, const PinnedRows* own = nullptr,
             const std::vector<RowRef>* copied = nullptr, const Marker& floor = {});
  void ForgetPrefetch() { ahead_.Forget(); }

  LoserTree& tree() { return tree_; }
  const LoserTree& tree() const { return tree_; }
  // Of the vnode's watermark, or the plan's `since`.
  EventTime min_time() const { return query_.min_time; }

 private:
  void AddView();
  void AddRuns(const FileSet& files, std::optional<uint64_t> layer_rank);
  void AddRows(const SortedRows& rows, Epoch max_epoch, uint64_t rank, Epoch after_epoch = 0);
  void WarmNextStrip(const FileSet& files);
  size_t FirstBatchRows() const;

  const TableView& view_;
  const ReadPlan& plan_;
  ReadAhead ahead_;
  BlockQuery query_;
  absl::InlinedVector<RunCursor, 4> run_cursors_;
  absl::InlinedVector<BufferCursor, 4> buffer_cursors_;
  const RunIndex::Strip* strip_ = nullptr;
  LoserTree tree_;
};

}  // namespace tidemark::internal
