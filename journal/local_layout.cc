#include "journal/local_layout.h"

#include <algorithm>
#include <charconv>

#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {
namespace {

std::optional<uint64_t> SequenceOfSegment(std::string_view name) {
  uint64_t sequence = 0;
  std::from_chars(name.data(), name.data() + name.size(), sequence, 16);
  if (SegmentName(sequence) != Cat(kJournalFolder, "/", name)) return std::nullopt;
  return sequence;
}

bool IsStoreFile(std::string_view folder, std::string_view name) {
  if (folder == kSstFolder) return name.ends_with(".sst");
  if (folder == kJournalFolder) return SequenceOfSegment(name).has_value();
  const std::string path = Cat(folder, "/", name);
  return path == kCurrentManifest || path == kNextManifest;
}

absl::Status WriteNextManifest(const LocalFolder& folder, std::string_view bytes) {
  TM_RETURN_IF_ERROR(folder.Remove(kNextManifest));
  TM_ASSIGN_OR_RETURN(const auto file, folder.Open(kNextManifest, OpenMode::kCreate));
  const std::string path = folder.Path(kNextManifest);
  TM_RETURN_IF_ERROR(FileError(WriteFully(*file, 0, bytes).error, "write", path));
  return FileError(file->Sync(), "sync", path);
}

absl::Status SwapInManifest(const LocalFolder& folder, std::string_view bytes, ManifestRole role) {
  TM_RETURN_IF_ERROR(WriteNextManifest(folder, bytes));
  if (role == ManifestRole::kReplaces) return folder.Rename(kNextManifest, kCurrentManifest);
  // By way of the mark, so that it goes in the very step in which the manifest comes.
  TM_RETURN_IF_ERROR(folder.Rename(kNextManifest, kFirstManifest));
  return folder.Rename(kFirstManifest, kCurrentManifest);
}

}  // namespace

std::string SegmentName(uint64_t sequence) {
  return Cat(kJournalFolder, "/", absl::Hex(sequence, absl::kZeroPad16), ".journal");
}

absl::StatusOr<std::vector<uint64_t>> ListSegments(const LocalFolder& folder) {
  TM_ASSIGN_OR_RETURN(const auto files, folder.List(kJournalFolder));
  std::vector<uint64_t> sequences;
  for (const StoredFile& file : files) {
    if (const auto sequence = SequenceOfSegment(file.name)) sequences.push_back(*sequence);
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
    if (entry.name == "lost+found") continue;
    if (entry.name != kManifestFolder && entry.name != kJournalFolder && entry.name != kSstFolder) {
      foreign = entry.name;
      continue;
    }
    has_journal_folder |= entry.name == kJournalFolder;
    TM_ASSIGN_OR_RETURN(const auto files, folder.List(entry.name));
    for (const StoredFile& file : files) {
      const std::string name = Cat(entry.name, "/", file.name);
      if (name == kFirstManifest) return none();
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

absl::Status BeginCreation(const LocalFolder& folder) {
  TM_RETURN_IF_ERROR(folder.MakeFolder(kManifestFolder));
  const std::string mark = folder.Path(kFirstManifest);
  const Errno error = folder.descriptors()->Open(mark, OpenMode::kCreate).error;
  if (error != Errno::file_exists) TM_RETURN_IF_ERROR(FileError(error, "create", mark));
  TM_RETURN_IF_ERROR(folder.SyncFolder(kManifestFolder));
  TM_RETURN_IF_ERROR(folder.SyncFolder(""));

  TM_RETURN_IF_ERROR(folder.MakeFolder(kJournalFolder));
  TM_RETURN_IF_ERROR(folder.MakeFolder(kSstFolder));
  TM_RETURN_IF_ERROR(folder.SyncFolder(""));
  return folder.SyncParents();
}

absl::Status PutManifest(const LocalFolder& folder, std::string_view bytes, ManifestRole role) {
  if (absl::Status status = SwapInManifest(folder, bytes, role); !status.ok()) {
    folder.Remove(kNextManifest).IgnoreError();
    return status;
  }
  return folder.SyncFolder(kManifestFolder);
}

}  // namespace tidemark::internal
