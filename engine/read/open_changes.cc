#include "engine/read/open_changes.h"

#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {

absl::StatusOr<std::unique_ptr<OpenChanges>> OpenChanges::Open(const PinnedState& pin,
                                                               const StoreState& state,
                                                               const TableVersion& table,
                                                               const VnodeSet& vnodes, Epoch from,
                                                               Epoch to, Expiry expiry) {
  if (from > to)
    return InvalidArgument("changes up to epoch ", to, " cannot begin at the later epoch ", from);
  TM_RETURN_IF_ERROR(state.version.CheckReadable(from));
  const SnapshotTable source(pin, state, table, to);
  TM_ASSIGN_OR_RETURN(VnodeSet resolved, source.Resolve(vnodes));
  std::unique_ptr<OpenChanges> open(new OpenChanges(pin.context, source.lineage()));
  open->changes_.emplace(
      source.view(),
      ChangeQuery{std::move(resolved), from, to,
                  expiry == Expiry::kIsAChange ? table.watermarks.At(from) : source.watermarks(),
                  source.watermarks()});
  open->failure_ = open->GoOnAfterLoss(std::nullopt);
  return open;
}

absl::Status OpenChanges::CheckSeen(const Version& version, const TableVersion& table,
                                    const CommitInfo& seen) {
  const auto lost = [&](const auto&... why) {
    return OutOfRange("the commit that was seen, of epoch ", seen.epoch, ", ", why...,
                      "; read the table anew");
  };
  if (seen.epoch < version.safe_epoch)
    return lost("is no longer retained: the oldest epoch that is, is ", version.safe_epoch);
  const absl::StatusOr<const CommitInfo*> commit = version.CommitAt(seen.epoch);
  if (!commit.ok() || !IsSameCommit(**commit, seen))
    return lost("was rolled back, or is not this store's");
  if (table.follows_drop >= seen.epoch)
    return lost("was before table ", Quote(table.name),
                " was made, perhaps in the place of another");
  return absl::OkStatus();
}

void OpenChanges::Next() noexcept {
  failure_ = Catching([&] {
    std::optional<std::pair<Vnode, std::string>> start;
    if (lineage_) start.emplace(changes_->vnode(), KeyAfter(changes_->key()));
    changes_->Next();
    return GoOnAfterLoss(std::move(start));
  });
}

absl::Status OpenChanges::GoOnAfterLoss(std::optional<std::pair<Vnode, std::string>> start) {
  while (lineage_ && Lineage::IsLoss(changes_->status())) {
    ChangeQuery query = changes_->query();
    query.start = start;
    if (start) query.vnodes = query.vnodes - VnodeSet::Range(0, start->first);
    TM_ASSIGN_OR_RETURN(std::shared_ptr<const TableView> view, lineage_->Renew(query.from));
    changes_.emplace(std::move(view), std::move(query));
  }
  return absl::OkStatus();
}

absl::Status OpenChanges::status() const {
  TM_RETURN_IF_ERROR(context_->life.CheckOpen());
  return failure_.ok() ? changes_->status() : failure_;
}

}  // namespace tidemark::internal
