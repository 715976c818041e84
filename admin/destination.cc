#include "admin/destination.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "admin/transfer.h"
#include "base/status.h"
#include "engine/recovery.h"
#include "version/check.h"
#include "version/codec.h"

namespace tidemark::internal {
namespace {

std::map<FileId, std::shared_ptr<const FileInfo>> FilesNamedIn(const Version& version) {
  std::map<FileId, std::shared_ptr<const FileInfo>> files;
  for (const auto& table : version.tables) {
    for (const FileEntryPtr& entry : *table->files) files.emplace(entry->file->id, entry->file);
  }
  return files;
}

// Parts of one earlier store often still share a file. Their entries for it become one again.
FileList Rejoin(std::vector<FileEntry> entries) {
  const auto all_but_vnodes = [](const FileEntry& entry) {
    return std::tie(entry.file->id, entry.sequence, entry.min_key, entry.max_key, entry.min_epoch,
                    entry.max_epoch, entry.min_time, entry.max_time, entry.is_spill);
  };
  std::ranges::sort(entries, {}, all_but_vnodes);
  FileList files;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (i + 1 < entries.size() && all_but_vnodes(entries[i]) == all_but_vnodes(entries[i + 1])) {
      entries[i + 1].vnodes = entries[i + 1].vnodes | entries[i].vnodes;
    } else {
      files.push_back(Share(std::move(entries[i])));
    }
  }
  SortNewestFirst(files);
  return files;
}

// Sequences order only files that share a vnode, so those of different parts need no adjusting.
void AddTables(std::span<const Extract> parts, FileTransfer& transfer, Version& version) {
  std::map<std::string_view, std::vector<const TableExtract*>> by_name;
  for (const Extract& part : parts) {
    for (const TableExtract& table : part.tables) by_name[table.info.name].push_back(&table);
  }
  for (const auto& [name, pieces] : by_name) {
    auto table = std::make_shared<TableVersion>(version.next_table_id, pieces[0]->info);
    version.next_table_id = TableId{static_cast<uint64_t>(version.next_table_id) + 1};
    std::vector<Watermark> watermarks;
    std::vector<FileEntry> entries;
    for (const TableExtract* piece : pieces) {
      watermarks.insert(watermarks.end(), piece->watermarks.begin(), piece->watermarks.end());
      for (const LocatedEntry& located : piece->files) {
        entries.push_back(located.entry);
        entries.back().file = transfer.Plan(located);
        table->next_sequence = std::max(table->next_sequence, located.entry.sequence + 1);
      }
    }
    table->watermarks.Append(version.safe_epoch, watermarks);
    table->watermarks.Fold(version.safe_epoch);
    table->files = std::make_shared<const FileList>(Rejoin(std::move(entries)));
    version.tables.push_back(std::move(table));
  }
}

}  // namespace

absl::StatusOr<Destination> Destination::At(std::string_view location, const S3Options& s3,
                                            Resources& resources) {
  TM_ASSIGN_OR_RETURN(Backend backend,
                      NewBackend(location, s3, resources.environment(), resources.descriptors()));
  return Destination(std::move(backend), resources);
}

absl::Status Destination::Publish(Version version, std::span<const Extract> parts,
                                  const MayReplace& may_replace) {
  TM_ASSIGN_OR_RETURN(const std::optional<Version> old, Claim(may_replace));
  TM_ASSIGN_OR_RETURN(const std::vector<StoredFile> listed, backend_.storage->List(kSstFolder));
  TM_RETURN_IF_ERROR(RemoveFiles(listed, old));

  FileTransfer transfer(*backend_.storage, resources_.random().Next());
  for (const auto& [id, file] : FilesNamedIn(old.value_or(Version()))) {
    const auto it = std::ranges::lower_bound(listed, id.ToString() + ".sst", {}, &StoredFile::name);
    transfer.AddExisting(file, it != listed.end() && FileId::FromFileName(it->name) == id &&
                                   it->size == file->bytes);
  }
  version.store_id = old ? old->store_id : resources_.random().Next();
  version.safe_epoch = version.committed_epoch();
  AddTables(parts, transfer, version);
  TM_RETURN_IF_ERROR(CheckVersion(version));

  // What cannot be removed below does no harm, and goes with the next export or opening.
  if (absl::Status status = transfer.Run(resources_.executor(), resources_.budget());
      !status.ok()) {
    if (const auto files = backend_.storage->List(kSstFolder); files.ok()) {
      RemoveFiles(*files, old).IgnoreError();
    }
    return status;
  }
  TM_RETURN_IF_ERROR(backend_.journal->Install(EncodeVersion(version)));
  if (old) RemoveFiles(listed, version).IgnoreError();
  return absl::OkStatus();
}

absl::StatusOr<std::optional<Version>> Destination::Claim(const MayReplace& may_replace) const {
  const auto replaceable = [&](const JournalContents& contents) -> absl::StatusOr<Version> {
    TM_ASSIGN_OR_RETURN(Version version, RecoverVersion(contents));
    TM_RETURN_IF_ERROR(may_replace(version));
    return version;
  };
  // Looks before claiming, which in a bucket would depose the writer of a store that must stay.
  if (const absl::StatusOr<JournalContents> seen = backend_.journal->Read(); seen.ok()) {
    TM_RETURN_IF_ERROR(replaceable(*seen).status());
  } else if (!absl::IsNotFound(seen.status())) {
    return seen.status();
  }
  TM_ASSIGN_OR_RETURN(const std::optional<JournalContents> claimed, backend_.journal->Claim());
  if (!claimed) return std::nullopt;
  return replaceable(*claimed);
}

absl::Status Destination::RemoveFiles(std::span<const StoredFile> listed,
                                      const std::optional<Version>& keep) {
  const auto kept = FilesNamedIn(keep.value_or(Version()));
  std::vector<std::string> garbage;
  for (const StoredFile& file : listed) {
    const std::optional<FileId> id = FileId::FromFileName(file.name);
    if (id && !kept.contains(*id)) garbage.push_back(id->Path());
  }
  if (garbage.empty()) return absl::OkStatus();
  TM_RETURN_IF_ERROR(backend_.journal->ConfirmOwner());
  return backend_.storage->Remove(garbage);
}

}  // namespace tidemark::internal
