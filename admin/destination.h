// The location that an export or a merge turns into a store.
//
// Files are put in place first, beside whatever store is there. One atomic step then installs the
// version that names them, and only after that do the old store's files go. So a crash leaves the
// old store or the new one, and at worst some files that the next attempt removes.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "admin/extract.h"
#include "engine/backend.h"
#include "engine/resources.h"

namespace tidemark::internal {

// For one thread, and one Publish.
class Destination {
 public:
  // Fails for a store that is there and must stay.
  using MayReplace = std::function<absl::Status(const Version& existing)>;

  // Does no I/O. `resources` outlives the destination.
  static absl::StatusOr<Destination> At(std::string_view location, const S3Options& s3,
                                        Resources& resources);

  const Storage& storage() const { return *backend_.storage; }

  // Makes the store. `version` has its one commit and its settings; its id and tables are filled in
  // here. `parts` have disjoint vnodes, and agree on the options of tables.
  absl::Status Publish(Version version, std::span<const Extract> parts,
                       const MayReplace& may_replace);

 private:
  Destination(Backend backend, Resources& resources)
      : backend_(std::move(backend)), resources_(resources) {}

  absl::StatusOr<std::optional<Version>> Claim(const MayReplace& may_replace) const;
  absl::Status RemoveFiles(std::span<const StoredFile> listed, const std::optional<Version>& keep);

  Backend backend_;
  Resources& resources_;
};

}  // namespace tidemark::internal
