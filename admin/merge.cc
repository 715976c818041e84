// Store::Merge.

#include <algorithm>
#include <map>
#include <utility>

#include "admin/destination.h"
#include "admin/extract.h"
#include "base/status.h"
#include "base/text.h"
#include "engine/access.h"

namespace tidemark {
namespace internal {
namespace {

// Whether `parts[last]` fits with each one before it.
absl::Status CheckFits(std::span<const MergeSource> sources, std::span<const Extract> parts,
                       size_t last) {
  const Extract& part = parts[last];
  for (size_t i = 0; i < last; ++i) {
    const Extract& other = parts[i];
    const std::string both =
        Cat(Quote(sources[i].location), " and ", Quote(sources[last].location));
    if (other.commit.epoch != part.commit.epoch) {
      return InvalidArgument(both, " have committed different epochs, ", other.commit.epoch,
                             " and ", part.commit.epoch,
                             "; roll one back, or export both at one epoch");
    }
    if (other.vnodes.is_all() || part.vnodes.is_all()) {
      return InvalidArgument(both, " overlap, as one gives all vnodes; name those to take from it");
    }
    if (other.vnodes.Intersects(part.vnodes)) {
      return InvalidArgument(both, " overlap in vnodes ", (other.vnodes & part.vnodes).ToString(),
                             "; take each vnode from one source");
    }
    std::map<std::string_view, TableOptions> options;
    for (const TableExtract& table : other.tables) options[table.info.name] = table.info.options;
    for (const TableExtract& table : part.tables) {
      const auto it = options.find(table.info.name);
      if (it != options.end() && it->second != table.info.options) {
        return InvalidArgument(both, " have the table ", Quote(table.info.name),
                               " with different options");
      }
    }
  }
  return absl::OkStatus();
}

// Without its tables. It takes the latest time, and retains whatever any source would.
absl::StatusOr<Version> MergedVersion(std::span<const Extract> parts,
                                      std::optional<std::string> metadata) {
  Version version;
  version.held_vnodes = parts[0].vnodes;
  version.retention = parts[0].retention;
  CommitInfo commit = parts[0].commit;
  for (const Extract& part : parts.subspan(1)) {
    if (!metadata && part.commit.metadata != commit.metadata) {
      return InvalidArgument(
          "the sources' commits differ in their metadata; give the merge its own");
    }
    commit.time = std::max(commit.time, part.commit.time);
    version.held_vnodes = version.held_vnodes | part.vnodes;
    version.retention = {std::max(version.retention.commits, part.retention.commits),
                         std::max(version.retention.age, part.retention.age)};
  }
  if (metadata) commit.metadata = *std::move(metadata);
  version.commits.PushBack(std::move(commit));
  return version;
}

absl::Status RunMerge(std::string_view location, std::span<const MergeSource> sources,
                      std::optional<std::string> metadata, const Options& read_only) {
  TM_ASSIGN_OR_RETURN(
      Destination destination,
      Destination::At(location, read_only.s3, Access::ResourcesOf(*read_only.runtime)));
  std::vector<std::unique_ptr<Store>> stores;
  std::vector<Extract> parts;
  for (const auto& [source, vnodes] : sources) {
    TM_ASSIGN_OR_RETURN(stores.emplace_back(), Store::Open(source, read_only));
    TM_ASSIGN_OR_RETURN(const Snapshot snapshot, stores.back()->NewSnapshot());
    absl::StatusOr<Extract> part = ExtractFrom(snapshot, vnodes, destination.storage());
    TM_RETURN_IF_ERROR(WithContext(part.status(), Quote(source)));
    parts.push_back(*std::move(part));
    TM_RETURN_IF_ERROR(CheckFits(sources, parts, parts.size() - 1));
  }
  TM_ASSIGN_OR_RETURN(Version version, MergedVersion(parts, std::move(metadata)));
  return destination.Publish(std::move(version), parts, [&](const Version& /*existing*/) {
    return AlreadyExists(destination.storage().Describe(""),
                         " holds a store; a merge makes a new one");
  });
}

}  // namespace
}  // namespace internal

absl::Status Store::Merge(std::string_view location, std::span<const MergeSource> sources,
                          std::optional<std::string> metadata, const Options& options) {
  if (sources.empty()) return internal::InvalidArgument("a merge needs at least one source");
  if (metadata && metadata->size() > kMaxMetadataBytes) {
    return internal::InvalidArgument("a commit's metadata has at most ", kMaxMetadataBytes,
                                     " bytes, not ", metadata->size());
  }
  Options read_only = options;
  read_only.read_only = true;
  TM_ASSIGN_OR_RETURN(read_only.runtime, internal::RuntimeOf(options));
  return internal::RunMerge(location, sources, std::move(metadata), read_only);
}

}  // namespace tidemark
