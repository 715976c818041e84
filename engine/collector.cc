#include "engine/collector.h"

#include <set>

#include "base/status.h"

namespace tidemark::internal {

absl::Status Collector::Collect() {
  std::vector<FileRegistry::Garbage> garbage = files_.TakeGarbage();
  for (const FileRegistry::Garbage& file : garbage)
    core_.resources.cache().EraseFile(file.cache_id);
  core_.resources.NoteFilesGone();
  if (core_.options.read_only) return absl::OkStatus();
  absl::Status status = has_swept_ ? absl::OkStatus() : FindOrphans(garbage);
  if (status.ok()) status = Delete(garbage);
  if (!status.ok()) files_.ReturnGarbage(garbage);
  return status;
}

absl::Status Collector::CollectAllUnnamed() {
  std::set<FileId> named;
  const std::shared_ptr<const StoreState> state = core_.CurrentState();
  for (const auto& table : state->version.tables) {
    for (const FileEntryPtr& entry : *table->files) named.insert(entry->file->id);
  }
  for (const FileRegistry::Garbage& file : files_.Held()) {
    if (named.contains(file.id)) {
      core_.resources.cache().EraseFile(file.cache_id);
    } else {
      files_.ReturnGarbage({file});
    }
  }
  return Collect();
}

absl::Status Collector::FindOrphans(std::vector<FileRegistry::Garbage>& garbage) {
  TM_ASSIGN_OR_RETURN(const std::vector<StoredFile> listed, core_.io->storage->List(kSstFolder));
  for (const StoredFile& file : listed) {
    const std::optional<FileId> id = FileId::FromFileName(file.name);
    if (id && files_.IsOrphan(*id)) garbage.push_back({*id, {}});
  }
  has_swept_ = true;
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
