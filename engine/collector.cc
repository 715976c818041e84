#include "engine/collector.h"

#include <set>

#include "base/status.h"

namespace tidemark::internal {
namespace {

std::set<FileId> FilesNamedBy(const Version& version) {
  std::set<FileId> named;
  for (const auto& table : version.tables) {
    for (const FileEntryPtr& entry : *table->files) named.insert(entry->file->id);
  }
  return named;
}

}  // namespace

absl::Status Collector::Collect() {
  std::vector<FileRegistry::Garbage> garbage = files_.TakeGarbage();
  std::vector<CacheFileId> cached;
  cached.reserve(garbage.size());
  for (const FileRegistry::Garbage& file : garbage) cached.push_back(file.cache_id);
  core_.resources.cache().EraseFiles(std::move(cached));
  core_.resources.NoteFilesGone();
  if (core_.options.read_only) return absl::OkStatus();
  absl::Status status = has_swept_ ? absl::OkStatus() : FindOrphans(garbage);
  if (status.ok()) status = Delete(garbage);
  if (!status.ok()) files_.ReturnGarbage(garbage);
  return status;
}

absl::Status Collector::CollectAllUnnamed() {
  const std::set<FileId> named = FilesNamedBy(core_.CurrentState()->version);
  std::vector<CacheFileId> kept;
  for (const FileRegistry::Garbage& file : files_.Held()) {
    if (named.contains(file.id)) {
      kept.push_back(file.cache_id);
    } else {
      files_.ReturnGarbage({file});
    }
  }
  core_.resources.cache().EraseFiles(std::move(kept));
  return Collect();
}

absl::Status Collector::FindOrphans(std::vector<FileRegistry::Garbage>& garbage) {
  const std::shared_ptr<const StoreState> state = core_.CurrentState();
  TM_ASSIGN_OR_RETURN(const std::vector<StoredFile> listed, core_.io->storage->List(kSstFolder));
  has_swept_ = true;
  std::set<FileId> missing = FilesNamedBy(state->version);
  std::vector<FileRegistry::Garbage> orphans;
  for (const StoredFile& file : listed) {
    const std::optional<FileId> id = FileId::FromFileName(file.name);
    if (!id) continue;
    missing.erase(*id);
    if (files_.IsOrphan(*id)) orphans.push_back({*id, {}});
  }
  // If a merge's record has been lost, its output is the only copy of its inputs' rows.
  if (missing.empty()) {
    garbage.insert(garbage.end(), orphans.begin(), orphans.end());
  } else {
    core_.Log(Cat(core_.io->storage->Describe(missing.begin()->Path()),
                  " is missing, so files that the store does not name are kept"));
  }
  return absl::OkStatus();
}

absl::Status Collector::Delete(const std::vector<FileRegistry::Garbage>& garbage) {
  if (garbage.empty()) return absl::OkStatus();
  TM_RETURN_IF_ERROR(log_.PrepareToDelete());
  std::vector<std::string> names;
  names.reserve(garbage.size());
  for (const FileRegistry::Garbage& file : garbage) names.push_back(file.id.Path());
  TM_RETURN_IF_ERROR(core_.io->storage->Remove(names));
  Count(core_.io->stats().storage.files_deleted, names.size());
  return absl::OkStatus();
}

}  // namespace tidemark::internal
