#include "journal/local_layout.h"

#include <algorithm>
#include <charconv>

#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {
namespace {

std::optional<uint64_t> SequenceOfVolume(std::string_view name) {
  uint64_t sequence = 0;
  std::from_chars(name.data(), name.data() + name.size(), sequence, 16);
  if (VolumeName(sequence) != Cat(kJournalFolder, "/", name)) return std::nullopt;
  return sequence;
}

bool IsStoreFile(std::string_view folder, std::string_view name) {
  if (folder == kSstFolder) return name.ends_with(".sst");
  if (folder == kJournalFolder) return SequenceOfVolume(name).has_value();
  const std::string path = Cat(folder, "/", name);
  return path == kCurrentManifest || path == kNextManifest;
}

absl::Status SwapInManifest(const LocalFolder& folder, std::string_view bytes,
                            std::string_view mark) {
  TM_RETURN_IF_ERROR(folder.WriteAll(kNextManifest, bytes));
  if (mark.empty()) return folder.Rename(kNextManifest, kCurrentManifest);
  // By way of the mark, so that it goes in the very step in which the manifest comes.
  TM_RETURN_IF_ERROR(folder.Rename(kNextManifest, mark));
  return folder.Rename(mark, kCurrentManifest);
}

}  // namespace

std::string VolumeName(uint64_t sequence) {
  return Cat(kJournalFolder, "/", absl::Hex(sequence, absl::kZeroPad16), ".journal");
}

absl::StatusOr<std::vector<uint64_t>> ListVolumes(const LocalFolder& folder) {
  TM_ASSIGN_OR_RETURN(const auto files, folder.List(kJournalFolder));
  std::vector<uint64_t> sequences;
  for (const StoredFile& file : files) {
    if (const auto sequence = SequenceOfVolume(file.name)) sequences.push_back(*sequence);
  }
  return sequences;
}

absl::Status ExplainMissingManifest(const LocalFolder& folder) {
  const auto none = [&] { return NotFound("there is no store at ", folder.Describe()); };
  bool has_journal_folder = false;
  bool has_store_file = false;
  std::string foreign;
  TM_ASSIGN_OR_RETURN(const auto entries, folder.List(""));
  for (const StoredFile& entry : entries) {
    if (entry.name == "lost+found" || entry.name == kLockFile || entry.name == kSyncMarkFile)
      continue;
    if (entry.name != kManifestFolder && entry.name != kJournalFolder && entry.name != kSstFolder) {
      foreign = entry.name;
      continue;
    }
    has_journal_folder |= entry.name == kJournalFolder;
    TM_ASSIGN_OR_RETURN(const auto files, folder.List(entry.name));
    for (const StoredFile& file : files) {
      const std::string name = Cat(entry.name, "/", file.name);
      if (name == kFirstManifest) return none();
      if (name == kExportManifest) return NotFound(none().message(), kUnfinishedExport);
      if (IsStoreFile(entry.name, file.name)) {
        has_store_file = true;
      } else {
        foreign = name;
      }
    }
  }
  if (!has_store_file && !foreign.empty()) {
    return FailedPrecondition(folder.Describe(), " is not a store, and holds other things, like ",
                              Quote(foreign), "; a new store needs an empty folder");
  }
  if (!has_store_file && !has_journal_folder) return none();
  return DataLoss(folder.Describe(kCurrentManifest), " is missing");
}

absl::StatusOr<bool> HoldsUnfinishedExport(const LocalFolder& folder) {
  absl::Status mark = folder.Stat(kExportManifest).status();
  if (mark.ok()) return true;
  if (!absl::IsNotFound(mark)) return mark;
  // In format 1 an export has no mark of its own.
  TM_ASSIGN_OR_RETURN(const auto files, folder.List(kSstFolder));
  return !files.empty();
}

absl::Status BeginCreation(const LocalFolder& folder, std::string_view mark) {
  TM_RETURN_IF_ERROR(folder.MakeFolder(kManifestFolder));
  const Errno error = folder.descriptors()->Open(folder.Locate(mark), OpenMode::kCreate).error;
  if (error != Errno::file_exists)
    TM_RETURN_IF_ERROR(FileError(error, "create", folder.Path(mark)));
  TM_RETURN_IF_ERROR(folder.SyncFolder(kManifestFolder));
  TM_RETURN_IF_ERROR(folder.SyncFolder(""));

  TM_RETURN_IF_ERROR(folder.MakeFolder(kJournalFolder));
  TM_RETURN_IF_ERROR(folder.MakeFolder(kSstFolder));
  TM_RETURN_IF_ERROR(folder.SyncFolder(""));
  return folder.SyncParents();
}

absl::Status UnshareVolume(const LocalFolder& folder, uint64_t sequence) {
  const std::string name = VolumeName(sequence);
  TM_ASSIGN_OR_RETURN(const FileStatus found, folder.Stat(name));
  if (found.links <= 1) return absl::OkStatus();
  TM_ASSIGN_OR_RETURN(const std::string bytes, folder.ReadAll(name, kMaxJournalFileBytes));
  absl::Status status = folder.WriteAll(kVolumeCopy, bytes);
  if (status.ok()) status = folder.Rename(kVolumeCopy, name);
  if (!status.ok()) folder.Remove(kVolumeCopy).IgnoreError();
  return status;
}

absl::Status PutManifest(const LocalFolder& folder, std::string_view bytes, std::string_view mark) {
  if (absl::Status status = SwapInManifest(folder, bytes, mark); !status.ok()) {
    folder.Remove(kNextManifest).IgnoreError();
    return status;
  }
  return folder.SyncFolder(kManifestFolder);
}

}  // namespace tidemark::internal
