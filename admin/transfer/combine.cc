// Store::Merge and Store::Rescale: one new store from parts of several.
#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "admin/transfer/destination.h"
#include "base/status.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/runtime/access.h"

namespace tidemark {
namespace internal {
namespace {

struct OpenSource {
  const Version& version() const { return Access::StateOf(snapshot).state->version; }

  std::string name;  // As safe text.
  std::unique_ptr<Store> store;
  Snapshot snapshot;
  Holding offer;
};

absl::StatusOr<OpenSource> OpenSourceAt(const MergeSource& source, const Options& read_only) {
  TM_ASSIGN_OR_RETURN(std::unique_ptr<Store> store, Store::Open(source.location, read_only));
  TM_ASSIGN_OR_RETURN(Snapshot snapshot, store->NewSnapshot());
  OpenSource open{Quote(source.location), std::move(store), std::move(snapshot), {}};
  absl::StatusOr<Holding> offer = HoldingOf(open.version(), source.vnodes);
  TM_RETURN_IF_ERROR(WithContext(offer.status(), open.name));
  open.offer = *std::move(offer);
  return open;
}

// A table's name for each vnode count that the sources have. The tables of one name must be alike.
absl::StatusOr<std::map<uint32_t, std::string>> TableSizes(std::span<const OpenSource> sources) {
  std::map<std::string_view, std::pair<const OpenSource*, TableOptions>> firsts;
  std::map<uint32_t, std::string> sizes;
  for (const OpenSource& source : sources) {
    for (const auto& table : source.version().tables) {
      const auto [first, options] =
          firsts.try_emplace(table->name, &source, table->options).first->second;
      if (options != table->options) {
        return InvalidArgument(first->name, " and ", source.name, " have the table ",
                               Quote(table->name), " with different options");
      }
      sizes.try_emplace(options.vnode_count, Cat("table ", Quote(table->name)));
    }
  }
  if (sizes.empty()) sizes[kMaxVnodeCount] = "a table that is yet to be made";
  return sizes;
}

absl::Status CheckFit(const OpenSource& a, const OpenSource& b,
                      const std::map<uint32_t, std::string>& sizes) {
  const std::string both = Cat(a.name, " and ", b.name);
  if (a.snapshot.epoch() != b.snapshot.epoch()) {
    return InvalidArgument(both, " have committed different epochs, ", a.snapshot.epoch(), " and ",
                           b.snapshot.epoch(), "; roll one back, or export both at one epoch");
  }
  if (a.offer.is_all() || b.offer.is_all()) {
    return InvalidArgument(both, " overlap, as one gives all vnodes; first take from it the part ",
                           "that is its own");
  }
  for (const auto& [count, table] : sizes) {
    const VnodeSet shared = a.offer.In(count) & b.offer.In(count);
    if (shared.empty()) continue;
    return InvalidArgument(both, " overlap in vnodes ", shared.ToString(), " of ", table,
                           "; take each vnode from one source");
  }
  return absl::OkStatus();
}

// What the new store holds: `share`, or else all that the sources offer.
absl::StatusOr<Holding> MergedHolding(std::span<const OpenSource> sources,
                                      const std::optional<Holding>& share) {
  TM_ASSIGN_OR_RETURN(const auto sizes, TableSizes(sources));
  Holding offered = sources[0].offer;
  for (size_t i = 1; i < sources.size(); ++i) {
    for (const OpenSource& other : sources.first(i))
      TM_RETURN_IF_ERROR(CheckFit(other, sources[i], sizes));
    offered = offered.Joined(sources[i].offer);
  }
  if (!share) return offered;
  for (const auto& [count, table] : sizes) {
    const VnodeSet lacking = share->In(count) - offered.In(count);
    if (lacking.empty()) continue;
    return InvalidArgument("no source holds vnodes ", lacking.ToString(), " of ", table,
                           ", which are part of ", share->ToString(), "; name the store that does");
  }
  return *share;
}

// Without its tables. It takes the latest time, and retains whatever any source would.
absl::StatusOr<Version> MergedVersion(std::span<const OpenSource> sources,
                                      std::optional<std::string> metadata) {
  Version version;
  version.retention = sources[0].version().retention;
  CommitInfo commit = sources[0].version().commits.back();
  for (const OpenSource& source : sources.subspan(1)) {
    const Version& other = source.version();
    if (!metadata && other.commits.back().metadata != commit.metadata)
      return InvalidArgument(
          "the sources' commits differ in their metadata; give the new store its own");
    commit.time = std::max(commit.time, other.commits.back().time);
    version.retention = {std::max(version.retention.commits, other.retention.commits),
                         std::max(version.retention.age, other.retention.age)};
  }
  if (metadata) commit.metadata = *std::move(metadata);
  version.commits.PushBack(std::move(commit));
  return version;
}

absl::Status RunMerge(std::string_view location, std::span<const MergeSource> from,
                      const std::optional<Holding>& share, std::optional<std::string> metadata,
                      Options options) {
  if (from.empty()) return InvalidArgument("a new store needs at least one source");
  if (metadata && metadata->size() > kMaxMetadataBytes) {
    return InvalidArgument("a commit's metadata has at most ", kMaxMetadataBytes, " bytes, not ",
                           metadata->size());
  }
  options.read_only = true;
  TM_ASSIGN_OR_RETURN(options.runtime, RuntimeOf(options));
  TM_ASSIGN_OR_RETURN(Destination destination,
                      Destination::At(location, options.s3, Access::ResourcesOf(*options.runtime)));
  std::vector<OpenSource> sources;
  for (const MergeSource& source : from) {
    TM_ASSIGN_OR_RETURN(OpenSource open, OpenSourceAt(source, options));
    sources.push_back(std::move(open));
  }
  TM_ASSIGN_OR_RETURN(const Holding holding, MergedHolding(sources, share));
  TM_ASSIGN_OR_RETURN(Version version, MergedVersion(sources, std::move(metadata)));
  version.holding = holding;

  std::vector<TableExtract> tables;
  for (const OpenSource& source : sources) {
    TM_ASSIGN_OR_RETURN(Extract part, ExtractFrom(source.snapshot, share.value_or(source.offer),
                                                  destination.storage()));
    std::ranges::move(part.tables, std::back_inserter(tables));
  }
  TM_RETURN_IF_ERROR(destination.ReserveNew());
  return destination.Publish(std::move(version), tables);
}

}  // namespace
}  // namespace internal

absl::Status Store::Merge(std::string_view location, std::span<const MergeSource> sources,
                          std::optional<std::string> metadata, const Options& options) {
  return internal::Catching([&] {
    return internal::RunMerge(location, sources, std::nullopt, std::move(metadata), options);
  });
}

absl::Status Store::Rescale(std::string_view location, std::span<const std::string> sources,
                            uint32_t index, uint32_t count, std::optional<std::string> metadata,
                            const Options& options) {
  return internal::Catching([&] {
    if (index >= count) {
      return internal::InvalidArgument("there is no share ", index, "/", count,
                                       "; workers are counted from 0");
    }
    std::vector<MergeSource> whole;
    whole.reserve(sources.size());
    for (const std::string& source : sources) whole.push_back({source});
    return internal::RunMerge(location, whole, internal::Holding({{index, count}}),
                              std::move(metadata), options);
  });
}

}  // namespace tidemark
