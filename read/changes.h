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

// Starts on the first change. For one thread at a time.
class Changes {
 public:
  // Both epochs are seen under `watermarks`.
  Changes(std::shared_ptr<const TableView> view, std::shared_ptr<const VnodeWatermarks> watermarks,
          VnodeSet vnodes, Epoch from, Epoch to);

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

  const std::shared_ptr<const TableView> view_;
  const std::shared_ptr<const VnodeWatermarks> watermarks_;
  const VnodeSet vnodes_;
  const ReadPlan plan_;
  const ReadPlan marker_plan_;
  const ReadPlan marked_plan_;
  VnodeRows written_{*view_, plan_};
  VnodeRows markers_{*view_, marker_plan_};
  VnodeRows marked_{*view_, marked_plan_};
  VnodeRows* rows_ = &written_;  // Or `marked_`, while `markers_` is on their marker.

  Vnode vnode_ = 0;
  std::optional<std::string> edge_;  // Where the last marked prefix ends.
  std::optional<Row> before_;
  std::optional<Row> after_;
  absl::Status status_;
};

}  // namespace tidemark::internal
