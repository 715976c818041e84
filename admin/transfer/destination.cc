#include "admin/transfer/destination.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/hash.h"
#include "base/status.h"
#include "engine/state/recovery.h"
#include "version/check.h"
#include "version/codec.h"

namespace tidemark::internal {

absl::StatusOr<Destination> Destination::At(std::string_view location, const Options& options,
                                            Resources& resources) {
  TM_ASSIGN_OR_RETURN(Backend backend, NewBackend(location, options, resources));
  return Destination(std::move(backend), resources);
}

absl::Status Destination::Publish(Version version, std::span<const TableExtract> tables) {
  if (old_) TM_RETURN_IF_ERROR(transfer_.Replace(*old_, tables));
  version.store_id = old_ ? old_->store_id : resources_.random().Next();
  if (!version.copied_from) {
    // Its rows are not its source's, so no consumer may go on from there.
    CommitInfo commit = version.commits.back();
    commit.id = CommitIdFrom(commit.id ^ version.store_id);
    version.commits = {};
    version.commits.PushBack(std::move(commit));
  }
  AddTables(tables, [&](const LocatedEntry& located) { return transfer_.Plan(located); }, version);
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
