// The keys that differ between two epochs.
//
// Only files and blocks with versions between the two are merged, but under a prefix that was
// deleted between them, every key is looked at. Each is then looked up at the earlier epoch, so the
// cost follows the change and not the table.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "read/vnode_rows.h"

namespace tidemark::internal {

struct ChangeQuery {
  ReadPlan Plan(const Selection& selection) const {
    return {.vnodes = vnodes.intervals(),
            .selection = selection,
            .watermarks = earlier.get(),
            .start = start ? std::optional(RowKey{start->first, start->second}) : std::nullopt};
  }

  VnodeSet vnodes;
  Epoch from = 0;
  Epoch to = 0;
  std::shared_ptr<const VnodeWatermarks> earlier;           // What `from` is seen under,
  std::shared_ptr<const VnodeWatermarks> later;             // and `to`.
  std::optional<std::pair<Vnode, std::string>> start = {};  // In the first vnode.
};

// Starts on the first change. For one thread at a time.
class Changes {
 public:
  // Borrows both. Both epochs are seen under the query's earlier watermarks.
  Changes(const TableView& view, const ChangeQuery& query);

  bool Valid() const { return status_.ok() && rows_->tree().Valid(); }
  void Next();
  Vnode vnode() const { return vnode_; }
  std::string_view key() const { return rows_->tree().row().key; }
  const std::optional<Row>& before() const { return before_; }
  const std::optional<Row>& after() const { return after_; }
  const absl::Status& status() const { return status_; }

 private:
  void StartVnode(Vnode vnode);
  void StartUnmarked();  // From `edge_` up to the next marker.
  absl::Status StartMarked();
  absl::Status Settle();
  // Whether the tree's row changes its key.
  absl::StatusOr<bool> Compare();

  const TableView& view_;
  const ReadPlan plan_;
  const ReadPlan marker_plan_;
  const ReadPlan marked_plan_;
  VnodeRows written_{view_, plan_};
  VnodeRows markers_{view_, marker_plan_};
  VnodeRows marked_{view_, marked_plan_};
  VnodeRows* rows_ = &written_;  // Or `marked_`, while `markers_` is on their marker.

  Vnode vnode_ = 0;
  std::optional<std::string> edge_;  // Where the last marked prefix ends.
  std::optional<Row> before_;
  std::optional<Row> after_;
  absl::Status status_;
};

}  // namespace tidemark::internal
