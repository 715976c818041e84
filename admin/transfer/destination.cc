#include "admin/transfer/destination.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/status.h"
#include "engine/state/recovery.h"
#include "version/check.h"
#include "version/codec.h"

namespace tidemark::internal {
namespace {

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
void AddTables(std::span<const TableExtract> tables, FileTransfer& transfer, Version& version) {
  std::map<std::string_view, std::vector<const TableExtract*>> by_name;
  for (const TableExtract& table : tables) by_name[table.info.name].push_back(&table);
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
  TM_ASSIGN_OR_RETURN(Backend backend, NewBackend(location, s3, resources));
  return Destination(std::move(backend), resources);
}

absl::Status Destination::Publish(Version version, std::span<const TableExtract> tables) {
  if (old_) TM_RETURN_IF_ERROR(transfer_.Replace(*old_, tables));
  version.store_id = old_ ? old_->store_id : resources_.random().Next();
  version.safe_epoch = version.committed_epoch();
  AddTables(tables, transfer_, version);
  TM_RETURN_IF_ERROR(CheckVersion(version));

  // Each store accounts for the other's files, so whichever a crash leaves can collect them.
  if (old_) {
    for (const auto& table : old_->tables) version.AddSessionsOf(*table->files);
    Delta delta{.sessions = transfer_.SessionsToSend()};
    std::erase_if(delta.sessions, [&](uint64_t session) { return old_->HasSession(session); });
    if (!delta.sessions.empty())
      TM_RETURN_IF_ERROR(backend_.journal->Append(EncodeDelta(delta), {.use_reserve = true}));
  }

  // What cannot be removed below does no harm, and goes with the next export or opening.
  if (absl::Status status = transfer_.Run(); !status.ok()) {
    RemoveFiles(old_).IgnoreError();
    return status;
  }
  TM_RETURN_IF_ERROR(backend_.journal->Install(EncodeVersion(version)));
  if (old_) Attempt([&] { RemoveFiles(version).IgnoreError(); });
  return absl::OkStatus();
}

absl::Status Destination::ReserveNew() {
  return Reserve([&](const Version& /*existing*/) {
    return AlreadyExists(storage().Describe(""), " holds a store; name a new location");
  });
}

absl::Status Destination::Reserve(const MayReplace& may_replace) {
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
  TM_ASSIGN_OR_RETURN(const std::optional<JournalContents> claimed, backend_.journal->Reserve());
  if (claimed) {
    TM_ASSIGN_OR_RETURN(old_, replaceable(*claimed));
  }
  return RemoveFiles(old_);
}

absl::Status Destination::RemoveFiles(const std::optional<Version>& keep) {
  TM_ASSIGN_OR_RETURN(const std::vector<StoredFile> listed, backend_.storage->List(kSstFolder));
  std::set<FileId> kept;
  const Version kept_store = keep.value_or(Version());
  for (const auto& table : kept_store.tables) {
    for (const FileEntryPtr& entry : *table->files) kept.insert(entry->file->id);
  }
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
