// What stands behind a ChangeIterator. For one thread at a time.
#pragma once

#include <memory>
#include <optional>

#include "engine/read/row_source.h"
#include "read/net_changes.h"

namespace tidemark::internal {

class OpenChanges {
 public:
  enum class Expiry : uint8_t { kIsNoChange, kIsAChange };

  // From epoch `from` of `state`, which is or was the pin's, up to `to`.
  static absl::StatusOr<std::unique_ptr<OpenChanges>> Open(const PinnedState& pin,
                                                           const StoreState& state,
                                                           const TableVersion& table,
                                                           const VnodeSet& vnodes, Epoch from,
                                                           Epoch to, Expiry expiry);
  // OUT_OF_RANGE unless the table, as a consumer saw it at `seen`, is a part of its past.
  static absl::Status CheckSeen(const Version& version, const TableVersion& table,
                                const CommitInfo& seen);

  // Null at the end, or after an error.
  const NetChanges* change() const {
    return context_->life.is_open() && failure_.ok() && changes_->Valid() ? &*changes_ : nullptr;
  }
  void Next() noexcept;
  absl::Status status() const;
  const StoreContext& context() const { return *context_; }

 private:
  OpenChanges(std::shared_ptr<StoreContext> context, std::shared_ptr<const Lineage> lineage)
      : context_(std::move(context)), lineage_(std::move(lineage)) {}

  absl::Status GoOnAfterLoss(std::optional<std::pair<Vnode, std::string>> start);

  const std::shared_ptr<StoreContext> context_;   // First, so that it goes last.
  const std::shared_ptr<const Lineage> lineage_;  // In a read-only store.
  std::optional<NetChanges> changes_;
  absl::Status failure_;  // If so, `changes_` is good only for destroying.
};

}  // namespace tidemark::internal
