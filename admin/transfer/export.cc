// Snapshot::Export.

#include "admin/transfer/destination.h"
#include "admin/transfer/extract.h"
#include "base/status.h"
#include "engine/engine.h"
#include "engine/runtime/access.h"

namespace tidemark {
namespace internal {
namespace {

absl::Status CheckIsEarlierExport(const Version& existing, const Version& source,
                                  std::string_view place) {
  if (!existing.exported_from) {
    return AlreadyExists(place, " holds a store that is no export, or was changed since; export ",
                         "to another location");
  }
  // A store that was restored from its backup goes on in the place of the one that was lost.
  const bool is_restored_from_it =
      source.copied_from == CopyOrigin{existing.store_id, existing.committed_epoch()};
  if (existing.exported_from->store_id == source.store_id || is_restored_from_it) {
    return absl::OkStatus();
  }
  return AlreadyExists(place, " holds an export of another store; export to another location");
}

absl::Status RunExport(const Snapshot& snapshot, std::string_view location,
                       const VnodeSet& vnodes) {
  const PinnedState& pinned = Access::StateOf(snapshot);
  const Version source = pinned.state()->version;
  TM_ASSIGN_OR_RETURN(
      Destination destination,
      Destination::At(location, {.s3 = pinned.context->options.s3}, pinned.context->resources));
  TM_ASSIGN_OR_RETURN(const Holding holding, HoldingOf(source, vnodes));
  TM_ASSIGN_OR_RETURN(const Extract extract, ExtractFrom(snapshot, holding, destination.storage()));

  Version version;
  version.commits.PushBack(extract.commit);
  version.retention = extract.retention;
  version.holding = holding;
  version.exported_from = ExportOrigin{source.store_id};
  if (holding == source.holding) {
    version.copied_from = CopyOrigin{source.store_id, snapshot.epoch()};
  }
  TM_RETURN_IF_ERROR(destination.Reserve([&](const Version& existing) {
    return CheckIsEarlierExport(existing, source, destination.storage().Describe(""));
  }));
  return destination.Publish(std::move(version), extract.tables);
}

}  // namespace
}  // namespace internal

absl::Status Snapshot::Export(std::string_view location, const VnodeSet& vnodes) const {
  return internal::Catching([&] {
    if (!state_) return internal::FailedPrecondition("the snapshot was moved from");
    TM_RETURN_IF_ERROR(state_->context->life.CheckOpen());
    absl::Status status = internal::RunExport(*this, location, vnodes);
    // Closing the store deletes what only snapshots held.
    if (absl::IsDataLoss(status)) TM_RETURN_IF_ERROR(state_->context->life.CheckOpen());
    return status;
  });
}

}  // namespace tidemark
