// What a read-only store's reader needs to go on once the writer has collected a file: a later
// state gives the same rows at its epoch, for as long as it retains the commit that made them.
// Thread-safe.
#pragma once

#include <memory>

#include "engine/state/store_context.h"
#include "engine/state/store_state.h"

namespace tidemark::internal {

class Lineage {
 public:
  // It borrows `context`.
  Lineage(const StoreContext& context, const Version& version, TableId table, Epoch epoch)
      : context_(context),
        store_id_(version.store_id),
        commits_(version.commits),
        table_(table),
        epoch_(epoch) {}

  static bool IsLoss(const absl::Status& status) { return absl::IsOutOfRange(status); }
  // After such a loss: catches up, and gives a view that can be read from `oldest` to the epoch.
  absl::StatusOr<std::shared_ptr<const TableView>> Renew(Epoch oldest = kMaxEpoch) const;

 private:
  const StoreContext& context_;
  const uint64_t store_id_;
  const History<CommitInfo> commits_;
  const TableId table_;
  const Epoch epoch_;
};

}  // namespace tidemark::internal
