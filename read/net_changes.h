// The keys that differ between two epochs, each seen under its own watermarks: those that were
// written, and those that have expired.
//
// The second kind lie between the two watermarks, so only those keys, or the blocks that have such
// a time, are read. Each is then looked up at the earlier epoch.
#pragma once

#include "read/changes.h"

namespace tidemark::internal {

// Starts on the first change. For one thread at a time.
class NetChanges {
 public:
  NetChanges(std::shared_ptr<const TableView> view, ChangeQuery query);

  bool Valid() const { return status_.ok() && (is_expiry_ || written_.Valid()); }
  void Next();
  Vnode vnode() const { return is_expiry_ ? *expiring_vnode_ : written_.vnode(); }
  std::string_view key() const { return is_expiry_ ? expiring_.tree().row().key : written_.key(); }
  const std::optional<Row>& before() const { return is_expiry_ ? expired_ : written_.before(); }
  const std::optional<Row>& after() const { return is_gone_ ? kNoRow : written_.after(); }
  const absl::Status& status() const { return status_; }
  const ChangeQuery& query() const { return query_; }

 private:
  static constexpr std::optional<Row> kNoRow = std::nullopt;

  bool IsDead(Vnode vnode, std::string_view key, EventTime time) const;  // At the later epoch.
  absl::Status FindExpired();  // From where `expiring_` is.
  void PassExpired();
  absl::Status Settle();

  const std::shared_ptr<const TableView> view_;
  const ChangeQuery query_;
  Changes written_{*view_, query_};
  ReadPlan expiring_plan_;
  VnodeRows expiring_{*view_, expiring_plan_};
  std::optional<Vnode> expiring_vnode_;
  std::optional<Row> expired_;  // If set, `expiring_` is on its key.
  bool is_expiry_ = false;      // The change is that one.
  bool is_gone_ = false;
  absl::Status status_;
};

}  // namespace tidemark::internal
