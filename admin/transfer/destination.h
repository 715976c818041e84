// The location that an export, a merge, a rescale, an assembly or a salvage turns into a store.
//
// Files are put in place first, beside whatever store is there. One atomic step then installs the
// version that names them, and only after that do the old store's files go. So a crash leaves the
// old store or the new one, and at worst some files that the next attempt removes. Where there was
// no store, it leaves a place that says it is unfinished.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "admin/transfer/transfer.h"
#include "engine/runtime/backend.h"
#include "engine/runtime/resources.h"

namespace tidemark::internal {

// For one thread, and one store: Reserve, and then Publish.
class Destination {
 public:
  // Fails for a store that is there and must stay.
  using MayReplace = std::function<absl::Status(const Version& existing)>;

  // Does no I/O. `resources` outlives the destination.
  static absl::StatusOr<Destination> At(std::string_view location, const Options& options,
                                        Resources& resources);

  const Storage& storage() const { return *backend_.storage; }

  FileTransfer& transfer() { return transfer_; }  // For its settings.

  absl::Status Reserve(const MayReplace& may_replace);
  absl::Status ReserveNew();  // ALREADY_EXISTS if there is a store.

  // For files that are written here, between the two.
  IoContext& io() const { return *io_; }
  FileId NewFileId() { return transfer_.NewFileId(); }

  // `version` has its one commit and its settings; its id and tables are filled in here. Those of
  // `tables` that share a name have the same options and disjoint vnodes.
  absl::Status Publish(Version version, std::span<const TableExtract> tables);

 private:
  Destination(Backend backend, Resources& resources)
      : backend_(std::move(backend)),
        resources_(resources),
        io_(backend_.io),
        transfer_({io_, backend_.storage}, resources.random().Next()) {}

  // Every SST but those that `keep` names.
  absl::Status RemoveFiles(const std::optional<Version>& keep);

  Backend backend_;
  Resources& resources_;
  std::shared_ptr<IoContext> io_;
  FileTransfer transfer_;
  std::optional<Version> old_;
};

}  // namespace tidemark::internal
