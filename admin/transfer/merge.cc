// Store::Merge and Store::Rescale: one new store from parts of several that are there.
#include <algorithm>
#include <vector>

#include "admin/transfer/combine.h"
#include "admin/transfer/destination.h"
#include "base/status.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/runtime/access.h"

namespace tidemark {
namespace internal {
namespace {

absl::Status RunMerge(std::string_view location, std::span<const MergeSource> from,
                      const std::optional<Holding>& share, std::optional<std::string> metadata,
                      Options options) {
  options.read_only = false;
  TM_ASSIGN_OR_RETURN(options.runtime, RuntimeOf(options));
  TM_ASSIGN_OR_RETURN(Destination destination,
                      Destination::At(location, options, Access::ResourcesOf(*options.runtime)));
  options.read_only = true;
  std::vector<std::unique_ptr<Store>> stores;
  std::vector<Snapshot> snapshots;
  std::vector<Source> sources;
  for (const MergeSource& named : from) {
    TM_ASSIGN_OR_RETURN(stores.emplace_back(), Store::Open(named.location, options));
    TM_ASSIGN_OR_RETURN(const Snapshot snapshot, stores.back()->NewSnapshot());
    snapshots.push_back(snapshot);
    TM_ASSIGN_OR_RETURN(
        sources.emplace_back(),
        SourceOf(Quote(named.location), Access::StateOf(snapshot).state()->version, named.vnodes));
  }
  TM_RETURN_IF_ERROR(CheckOneEpoch(sources));
  TM_ASSIGN_OR_RETURN(Version version, Combine(sources, share, std::move(metadata)));

  std::vector<TableExtract> tables;
  for (size_t i = 0; i < sources.size(); ++i) {
    TM_ASSIGN_OR_RETURN(Extract part, ExtractFrom(snapshots[i], share.value_or(sources[i].offer),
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
