#include "admin/transfer/combine.h"

#include <algorithm>
#include <map>
#include <utility>

#include "admin/transfer/extract.h"
#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {
namespace {

// A table's name for each vnode count that the sources have. The tables of one name must be alike.
absl::StatusOr<std::map<uint32_t, std::string>> TableSizes(std::span<const Source> sources) {
  std::map<std::string_view, std::pair<const Source*, TableOptions>> firsts;
  std::map<uint32_t, std::string> sizes;
  for (const Source& source : sources) {
    for (const auto& table : source.version.tables) {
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

absl::Status CheckFit(const Source& a, const Source& b,
                      const std::map<uint32_t, std::string>& sizes) {
  const std::string both = Cat(a.name, " and ", b.name);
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
absl::StatusOr<Holding> MergedHolding(std::span<const Source> sources,
                                      const std::optional<Holding>& share) {
  TM_ASSIGN_OR_RETURN(const auto sizes, TableSizes(sources));
  Holding offered = sources[0].offer;
  for (size_t i = 1; i < sources.size(); ++i) {
    for (const Source& other : sources.first(i))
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

}  // namespace

absl::StatusOr<Source> SourceOf(std::string name, Version version, const VnodeSet& vnodes) {
  absl::StatusOr<Holding> offer = HoldingOf(version, vnodes);
  TM_RETURN_IF_ERROR(WithContext(offer.status(), name));
  return Source{std::move(name), std::move(version), *std::move(offer)};
}

absl::Status CheckOneEpoch(std::span<const Source> sources) {
  for (const Source& source : sources) {
    const Epoch first = sources[0].version.committed_epoch();
    if (source.version.committed_epoch() == first) continue;
    return InvalidArgument(
        sources[0].name, " and ", source.name, " have committed different epochs, ", first, " and ",
        source.version.committed_epoch(), "; roll one back, or export both at one epoch");
  }
  return absl::OkStatus();
}

absl::StatusOr<Version> Combine(std::span<const Source> sources,
                                const std::optional<Holding>& share,
                                std::optional<std::string> metadata) {
  if (sources.empty()) return InvalidArgument("a new store needs at least one source");
  if (metadata) TM_RETURN_IF_ERROR(CheckMetadata(*metadata));
  Version version;
  TM_ASSIGN_OR_RETURN(version.holding, MergedHolding(sources, share));
  version.retention = sources[0].version.retention;
  CommitInfo commit = sources[0].version.commits.back();
  for (const Source& source : sources.subspan(1)) {
    const Version& other = source.version;
    if (!metadata && other.commits.back().metadata != commit.metadata)
      return InvalidArgument(
          "the sources' commits differ in their metadata; give the new store its own");
    commit.epoch = std::max(commit.epoch, other.committed_epoch());
    commit.time = std::max(commit.time, other.commits.back().time);
    version.retention = {std::max(version.retention.commits, other.retention.commits),
                         std::max(version.retention.age, other.retention.age)};
  }
  if (metadata) commit.metadata = *std::move(metadata);
  version.commits.PushBack(std::move(commit));
  return version;
}

}  // namespace tidemark::internal
