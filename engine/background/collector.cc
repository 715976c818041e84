#include "engine/background/collector.h"

#include <string>

#include "base/status.h"

namespace tidemark::internal {
namespace {

// A deposed writer's upload may arrive late, so the newest sessions are kept though they have no
// file.
constexpr size_t kSessionsKept = 16;

}  // namespace

absl::Status Collector::Collect(std::vector<FileRegistry::Garbage> released) {
  const std::vector<FileRegistry::Garbage> listed = files_.ListGarbage();
  released.insert(released.end(), listed.begin(), listed.end());
  std::vector<CacheFileId> cached;
  std::set<FileId> garbage;
  for (const auto& [id, cache_id] : released) {
    cached.push_back(cache_id);
    garbage.insert(id);
  }
  context_.resources.cache().EraseFiles(std::move(cached));

  // There is no state if the opening failed.
  if (auto state = log_.Current()) {
    const bool deletes = !context_.options.read_only;
    if (deletes) TM_RETURN_IF_ERROR(context_.life.CheckRunning());
    const Version version = std::exchange(state, nullptr)->version;
    if (deletes && !has_swept_) TM_RETURN_IF_ERROR(FindOrphans(version, garbage));
    for (const auto& table : version.tables) {
      for (const FileEntryPtr& entry : *table->files) garbage.erase(entry->file->id);
    }
    if (DiskCache* copies = context_.io->copies) {
      for (const FileId& id : garbage) copies->Drop(id.ToString());
    }
    if (deletes) TM_RETURN_IF_ERROR(Delete(garbage));
    has_swept_ = true;
  }
  files_.ForgetGarbage(listed.size());
  return absl::OkStatus();
}

absl::Status Collector::FindOrphans(const Version& version, std::set<FileId>& garbage) {
  const Storage& storage = *context_.io->storage;
  TM_ASSIGN_OR_RETURN(const std::vector<StoredFile> listed, context_.io->storage->List(kSstFolder));
  std::set<FileId> missing;
  for (const auto& table : version.tables) {
    for (const FileEntryPtr& entry : *table->files) missing.insert(entry->file->id);
  }
  std::set<uint64_t> spent;
  for (size_t i = 0; i + kSessionsKept < version.sessions.size(); ++i)
    spent.insert(version.sessions[i]);

  std::vector<FileId> orphans;
  std::vector<FileId> strangers;
  for (const StoredFile& file : listed) {
    const std::optional<FileId> id = FileId::FromFileName(file.name);
    if (!id) continue;
    spent.erase(id->session);
    if (missing.erase(*id) == 0 && files_.IsOrphan(*id))
      (version.HasSession(id->session) ? orphans : strangers).push_back(*id);
  }
  if (!strangers.empty()) {
    context_.Log("kept ", strangers.size(), " files that the journal knows nothing of, like ",
                 storage.Describe(strangers[0].Path()),
                 "; they may be of later commits than it has");
  }
  // If a merge's record has been lost, its output is the only copy of its inputs' rows.
  if (!missing.empty()) {
    context_.Log(storage.Describe(missing.begin()->Path()),
                 " is missing, so files that the store does not name are kept");
    return absl::OkStatus();
  }
  garbage.insert(orphans.begin(), orphans.end());
  checkpointer_.ForgetSessions(std::move(spent));
  return absl::OkStatus();
}

absl::Status Collector::Delete(const std::set<FileId>& garbage) {
  if (garbage.empty()) return absl::OkStatus();
  TM_RETURN_IF_ERROR(log_.PrepareToDelete());
  std::vector<std::string> names;
  names.reserve(garbage.size());
  for (const FileId& id : garbage) names.push_back(id.Path());
  TM_RETURN_IF_ERROR(context_.io->storage->Remove(names));
  Count(context_.io->stats().storage.files_deleted, names.size());
  return absl::OkStatus();
}

}  // namespace tidemark::internal
