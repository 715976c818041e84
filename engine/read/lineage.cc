#include "engine/read/lineage.h"

#include "base/status.h"

namespace tidemark::internal {

absl::StatusOr<std::shared_ptr<const TableView>> Lineage::Renew(Epoch oldest) const {
  TM_ASSIGN_OR_RETURN(const std::shared_ptr<const StoreState> state, context_.catch_up());
  const Version& version = state->version;
  const auto lost = [&](const auto&... why) {
    return OutOfRange("the writer has collected files of epoch ", epoch_, ", and ", why...,
                      "; take a new snapshot");
  };
  if (version.store_id != store_id_) return lost("another store has taken its place");
  if (const Epoch needed = std::min(oldest, epoch_); needed < version.safe_epoch)
    return lost("retains only epochs from ", version.safe_epoch, " on, not ", needed);
  const CommitInfo& made_by = commits_[CommitsBelow(commits_, epoch_)];
  const absl::StatusOr<const CommitInfo*> now = version.CommitAt(made_by.epoch);
  if (!now.ok() || !IsSameCommit(**now, made_by)) return lost("has rolled it back");
  if (version.FindTable(table_) == nullptr) return lost("has dropped the table");
  return state->ViewOf(table_);
}

}  // namespace tidemark::internal
