// The keys that differ between two epochs.
//
// Only files and blocks with versions between the two are merged. Each key they yield is then
// looked up at the earlier epoch, so the cost follows the change and not the table.
#pragma once

#include <memory>
#include <optional>

#include "read/vnode_rows.h"

namespace tidemark::internal {

// Starts on the first change. For one thread at a time.
class Changes {
 public:
  // Both epochs are seen under `watermarks`.
  Changes(std::shared_ptr<const TableView> view, std::shared_ptr<const VnodeWatermarks> watermarks,
          VnodeSet vnodes, Epoch from, Epoch to);

  bool Valid() const { return status_.ok() && rows_.tree().Valid(); }
  void Next();
  Vnode vnode() const { return vnode_; }
  std::string_view key() const { return rows_.tree().row().key; }
  const std::optional<Row>& before() const { return before_; }
  const std::optional<Row>& after() const { return after_; }
  const absl::Status& status() const { return status_; }

 private:
  absl::Status Settle();
  // Whether the tree's row changes its key.
  absl::StatusOr<bool> Compare();

  const std::shared_ptr<const TableView> view_;
  const std::shared_ptr<const VnodeWatermarks> watermarks_;
  const VnodeSet vnodes_;
  const ReadPlan plan_;
  VnodeRows rows_;
  Vnode vnode_ = 0;
  std::optional<Row> before_;
  std::optional<Row> after_;
  absl::Status status_;
};

}  // namespace tidemark::internal
