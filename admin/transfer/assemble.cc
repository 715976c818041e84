// Store::Assemble: one new store from commits that were given as files.
#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "admin/transfer/combine.h"
#include "admin/transfer/destination.h"
#include "base/status.h"
#include "engine/runtime/access.h"
#include "journal/manifest_file.h"
#include "sst/sst_reader.h"
#include "version/codec.h"

namespace tidemark {
namespace internal {
namespace {

absl::StatusOr<Source> ReadPart(const StorePart& part, const std::string& name) {
  const std::string file = Cat("the manifest of ", name);
  TM_ASSIGN_OR_RETURN(const ManifestFile manifest, DecodeManifestFile(part.manifest, file));
  // A store's own manifest would lack what its journal has.
  if (manifest.header.first_volume != 0 || manifest.header.number != 0)
    return InvalidArgument(file, " is a store's own, and not that of a commit as files");
  absl::StatusOr<Version> version = DecodeVersion(manifest.payload);
  TM_RETURN_IF_ERROR(WithContext(version.status(), file));
  return SourceOf(name, *std::move(version), part.vnodes);
}

std::vector<TableExtract> TablesOf(const Source& source) {
  std::vector<TableExtract> tables;
  tables.reserve(source.version.tables.size());
  for (const auto& table : source.version.tables) {
    tables.push_back(ExtractTable(*table, source.version.committed_epoch(),
                                  source.offer.In(table->options.vnode_count), {}));
  }
  return tables;
}

// Says where the table's files are, and gives them back what the manifest left out.
absl::Status Locate(TableExtract& table, const FileSource& source) {
  std::vector<CacheFileId> cache_ids;
  const absl::Cleanup uncache = [&] {
    Attempt([&] { source.io->cache.EraseFiles(std::move(cache_ids)); });
  };
  std::map<FileId, std::shared_ptr<const FileInfo>> whole;
  for (LocatedEntry& located : table.files) {
    located.source = source;
    std::shared_ptr<const FileInfo>& file = located.entry.file;
    if (file->profile_bytes == 0) continue;
    std::shared_ptr<const FileInfo>& known = whole[file->id];
    if (!known) {
      SstReader reader(source.io, file, cache_ids.emplace_back(source.io->cache.NewFileId()));
      TM_ASSIGN_OR_RETURN(FileInfo info, reader.ReadProfile());
      known = std::make_shared<const FileInfo>(std::move(info));
    }
    file = known;
  }
  return absl::OkStatus();
}

absl::Status RunAssembly(std::string_view location, std::span<const StorePart> parts,
                         const AssembleOptions& assembly, Options options) {
  options.read_only = false;
  TM_ASSIGN_OR_RETURN(const std::shared_ptr<Runtime> runtime, RuntimeOf(options));
  Resources& resources = Access::ResourcesOf(*runtime);
  TM_ASSIGN_OR_RETURN(Destination destination, Destination::At(location, options, resources));
  std::vector<Source> sources;
  for (const StorePart& part : parts) {
    TM_ASSIGN_OR_RETURN(Source source, ReadPart(part, Cat("part ", sources.size())));
    sources.push_back(std::move(source));
  }
  if (!assembly.mix_epochs) TM_RETURN_IF_ERROR(CheckOneEpoch(sources));
  TM_ASSIGN_OR_RETURN(Version version, Combine(sources, std::nullopt, assembly.metadata));
  if (!assembly.empty_vnodes.empty())
    version.holding = version.holding.Joined(Holding({{.numbers = assembly.empty_vnodes}}));

  std::vector<TableExtract> tables;
  for (size_t i = 0; i < parts.size(); ++i) {
    FileSource source;
    for (TableExtract& table : TablesOf(sources[i])) {
      if (!table.files.empty() && !source.io) {
        TM_ASSIGN_OR_RETURN(const Backend backend,
                            NewBackend(parts[i].location, {.s3 = options.s3}, resources));
        source = {backend.io, backend.storage};
      }
      if (source.io) TM_RETURN_IF_ERROR(Locate(table, source));
      tables.push_back(std::move(table));
    }
  }
  if (assembly.check_files) destination.transfer().CheckAll();
  destination.transfer().StopWhen(assembly.is_cancelled);
  TM_RETURN_IF_ERROR(destination.ReserveNew());
  return destination.Publish(std::move(version), tables);
}

}  // namespace
}  // namespace internal

absl::Status Store::Assemble(std::string_view location, std::span<const StorePart> parts,
                             const AssembleOptions& assembly, const Options& options) {
  return internal::Catching(
      [&] { return internal::RunAssembly(location, parts, assembly, options); });
}

absl::StatusOr<std::vector<CommitFile>> Store::FilesOf(const StorePart& part) {
  return internal::Catching([&]() -> absl::StatusOr<std::vector<CommitFile>> {
    TM_ASSIGN_OR_RETURN(const internal::Source source, internal::ReadPart(part, "the part"));
    return internal::ListFiles(internal::TablesOf(source), part.location);
  });
}

}  // namespace tidemark
