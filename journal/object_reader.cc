#include "journal/object_reader.h"

#include <utility>

#include "base/text.h"

namespace tidemark::internal {
namespace {

constexpr int kMaxReadPasses = 100;
constexpr size_t kRecordsAtOnce = 1024;  // So that a stray, huge number costs no memory.

bool MayBeOurs(std::string_view folder, std::string_view name) {
  if (folder == kSstFolder) return name.ends_with(".sst");
  if (folder == kJournalFolder) return RecordName::Parse(name).has_value();
  if (folder == kManifestFolder) return ManifestName::Parse(name).has_value();
  return OwnerName::Parse(name).has_value();
}

}  // namespace

absl::StatusOr<bool> ObjectReader::CatchUp(uint64_t most_bytes) {
  // From the last that it has, which is never cut unless there are later ones.
  const std::string after = manifest_ && last() > 0
                                ? RecordName{last() - 1}.Path().substr(kJournalFolder.size() + 1)
                                : "";
  absl::StatusOr<std::optional<ManifestName>> listed_manifest;
  absl::StatusOr<std::vector<StoredFile>> listed_records;
  executor_.ForEach(Lane::kRead, 2, [&](size_t i) {
    if (i == 0) listed_records = storage_.ListAfter(kJournalFolder, after);
    if (i == 1) listed_manifest = NewestManifest();
  });
  TM_ASSIGN_OR_RETURN(std::optional<ManifestName> newest, listed_manifest);
  if (!newest && listed_records.ok()) {
    TM_ASSIGN_OR_RETURN(newest, LookCloser());
    if (!newest) return false;
    listed_records = storage_.List(kJournalFolder);
  }
  TM_RETURN_IF_ERROR(listed_records.status());
  if (manifest_) {
    const RecordNumber reached = LastWanted(*listed_records, *newest, UINT64_MAX);
    const auto anchor = std::ranges::find(*listed_records, anchor_.name, &StoredFile::name);
    if (reached < last() || (anchor != listed_records->end() && anchor->tag != anchor_.tag)) {
      const bool is_shorter = reached < last();
      manifest_.reset();
      records_.clear();
      ++fresh_starts_;
      if (!is_shorter) return CatchUp(most_bytes);
      return DataLoss(storage_.Describe(kJournalFolder), " has lost records while it was read");
    }
    if (Has(*newest) && reached == last()) return true;
  }
  TM_ASSIGN_OR_RETURN(const bool found, FetchUncut(newest, *listed_records, most_bytes));
  for (const StoredFile& file : *listed_records) {
    const std::optional<RecordName> record = RecordName::Parse(file.name);
    if (found && record && record->number == last()) anchor_ = file;
  }
  return found;
}

absl::StatusOr<bool> ObjectReader::FetchUncut(std::optional<ManifestName> newest,
                                              const std::vector<StoredFile>& listed,
                                              uint64_t most_bytes) {
  for (int pass = 0; pass < kMaxReadPasses; ++pass) {
    const ManifestName name = *newest;
    absl::Status fetched = Fetch(name, LastWanted(listed, name, most_bytes));
    if (!fetched.ok() && !absl::IsDataLoss(fetched)) return fetched;
    TM_ASSIGN_OR_RETURN(const auto names, ListNames<ManifestName>(storage_, kManifestFolder));
    newest = names.empty() ? std::nullopt : std::optional(names.back());
    // Format 1 deletes a manifest together with its records.
    if (newest == name ||
        (fetched.ok() && manifest_->format > 1 && std::ranges::binary_search(names, name))) {
      TM_RETURN_IF_ERROR(fetched);
      return true;
    }
    if (!newest) {
      TM_ASSIGN_OR_RETURN(newest, LookCloser());
      if (!newest) return false;
    }
  }
  return Unavailable("the journal of ", storage_.Describe(""),
                     " is cut faster than it can be read");
}

RecordNumber ObjectReader::LastWanted(const std::vector<StoredFile>& listed,
                                      const ManifestName& name, uint64_t most_bytes) {
  RecordNumber wanted = 0;
  uint64_t bytes = 0;
  for (const StoredFile& file : listed) {
    const std::optional<RecordName> record = RecordName::Parse(file.name);
    if (!record) continue;
    is_behind_ = bytes > most_bytes;
    if (is_behind_) return wanted;
    wanted = record->number;
    if (wanted >= name.keep_from && !records_.contains(wanted)) bytes += file.size;
  }
  is_behind_ = false;
  return std::max(wanted, name.number);
}

RecordNumber ObjectReader::Origin() const {
  RecordNumber origin = manifest().first_volume;
  for (const auto& [number, record] : records_) {
    if (record.header.kind == ObjectKind::kInstall) origin = std::max(origin, number);
  }
  return origin;
}

absl::StatusOr<bool> ObjectReader::HasUnfinishedExport() const {
  if (HasStore()) return false;
  for (const auto& [number, record] : records_) {
    if (record.header.kind == ObjectKind::kExport) return true;
  }
  if (manifest_->format > 1) return false;
  // In format 1 an export leaves no such record.
  TM_ASSIGN_OR_RETURN(const std::vector<StoredFile> files, storage_.List(kSstFolder));
  return !files.empty();
}

absl::StatusOr<JournalRemains> ObjectReader::ReadRemains() && {
  const auto unless_lost = [](const absl::Status& status) {
    return absl::IsDataLoss(status) || absl::IsNotFound(status) ? absl::OkStatus() : status;
  };
  TM_ASSIGN_OR_RETURN(auto manifests, ListNames<ManifestName>(storage_, kManifestFolder));
  const RecordNumber last_covered = manifests.empty() ? 0 : manifests.back().number;
  for (; !manifests.empty() && !manifest_; manifests.pop_back())
    TM_RETURN_IF_ERROR(unless_lost(FetchManifest(manifests.back())));
  if (!manifest_) manifest_.emplace();

  TM_ASSIGN_OR_RETURN(const auto names, ListNames<RecordName>(storage_, kJournalFolder));
  for (const RecordName& name : names) {
    if (name.number < manifest().keep_from) continue;
    absl::StatusOr<RecordObject> record = FetchRecord(name.number);
    TM_RETURN_IF_ERROR(unless_lost(record.status()));
    if (record.ok() && (manifest_->format == 0 || record->header.store_id == manifest().store_id))
      Add(*record);
  }

  const RecordNumber origin = Origin();
  const RecordNumber last =
      std::max({last_covered, names.empty() ? 0 : names.back().number, origin});
  JournalRemains remains{.manifest = {},
                         .keep_from = std::max(manifest().keep_from, origin + 1) - origin,
                         .records = {},
                         .last = last - origin};
  JournalContents contents = TakeContents();
  if (origin != 0) remains.manifest = std::move(contents.manifest);
  remains.records = std::move(contents.records);
  return remains;
}

JournalContents ObjectReader::TakeContents(RecordNumber above) {
  const RecordNumber origin = Origin();
  const auto take = [&](RecordNumber number) -> JournalEntry {
    return {number - origin, std::move(records_.at(number).payload),
            storage_.Describe(RecordName{number}.Path())};
  };
  JournalContents contents;
  contents.format =
      std::max(manifest_->format, records_.empty() ? 0 : records_.rbegin()->second.format);
  if (const ManifestName name = {manifest().number, manifest().keep_from}; name.number >= origin) {
    contents.manifest = {name.number - origin, std::move(manifest_->payload),
                         storage_.Describe(name.Path())};
  } else {
    contents.manifest = take(origin);
  }
  for (auto it = records_.upper_bound(std::max(origin, above)); it != records_.end(); ++it) {
    contents.records.push_back(take(it->first));
  }
  return contents;
}

absl::StatusOr<std::optional<ManifestName>> ObjectReader::NewestManifest() {
  TM_ASSIGN_OR_RETURN(const auto names, ListNames<ManifestName>(storage_, kManifestFolder));
  return names.empty() ? std::nullopt : std::optional(names.back());
}

// No manifest was listed. There may be no store, a damaged one, or one that was made just now.
absl::StatusOr<std::optional<ManifestName>> ObjectReader::LookCloser() {
  TM_ASSIGN_OR_RETURN(const std::vector<std::string> top, storage_.ListTop());
  std::optional<std::string> foreign;
  bool has_parts = false;
  for (const std::string& folder : top) {
    if (folder != kSstFolder && folder != kJournalFolder && folder != kManifestFolder &&
        folder != kOwnerFolder) {
      foreign = folder;
      continue;
    }
    TM_ASSIGN_OR_RETURN(const std::vector<StoredFile> files, storage_.List(folder));
    for (const StoredFile& file : files) {
      if (!MayBeOurs(folder, file.name)) foreign = Cat(folder, "/", file.name);
    }
    // Claims alone are what is left of an opening that went no further.
    has_parts = has_parts || (!files.empty() && folder != kOwnerFolder);
  }
  if (!has_parts && !foreign) return std::nullopt;

  TM_ASSIGN_OR_RETURN(const std::optional<ManifestName> newest, NewestManifest());
  if (newest) return newest;
  if (foreign) {
    return FailedPrecondition(storage_.Describe(""),
                              " is not a store, and holds other things, like ", Quote(*foreign),
                              "; use an empty prefix");
  }
  return DataLoss(storage_.Describe(kManifestFolder),
                  " holds no manifest, though other files of the store are there");
}

bool ObjectReader::Has(const ManifestName& name) const {
  return manifest_ && name == ManifestName{manifest().number, manifest().keep_from};
}

absl::Status ObjectReader::Fetch(const ManifestName& name, RecordNumber last_record) {
  RecordNumber next = std::max<RecordNumber>(name.keep_from, 1) - 1;
  records_.erase(records_.begin(), records_.upper_bound(next));
  do {
    std::vector<RecordNumber> wanted;
    while (next < last_record && wanted.size() < kRecordsAtOnce) {
      if (!records_.contains(++next)) wanted.push_back(next);
    }
    absl::Status status;
    std::vector<absl::StatusOr<RecordObject>> fetched(wanted.size());
    executor_.ForEach(Lane::kRead, wanted.size() + 1, [&](size_t i) {
      if (i > 0) {
        fetched[i - 1] = FetchRecord(wanted[i - 1]);
      } else if (!Has(name)) {
        status = FetchManifest(name);
      }
    });
    for (size_t i = 0; i < wanted.size(); ++i) {
      status.Update(fetched[i].status());
      if (fetched[i].ok()) records_.emplace(wanted[i], *std::move(fetched[i]));
    }
    if (absl::IsNotFound(status)) return DataLoss(status.message());
    TM_RETURN_IF_ERROR(status);
  } while (next < last_record);

  for (const auto& [number, record] : records_) {
    if (record.header.store_id != manifest().store_id) {
      return DataLoss(storage_.Describe(RecordName{number}.Path()), " belongs to another store");
    }
  }
  return absl::OkStatus();
}

absl::Status ObjectReader::FetchManifest(const ManifestName& name) {
  const std::string file = storage_.Describe(name.Path());
  TM_ASSIGN_OR_RETURN(const std::string bytes, storage_.Get(name.Path()));
  TM_ASSIGN_OR_RETURN(ManifestFile decoded, DecodeManifestFile(bytes, file));
  if (name != ManifestName{decoded.header.number, decoded.header.keep_from} ||
      decoded.header.first_volume > name.number) {
    return DataLoss(file, " holds another manifest than its name says");
  }
  manifest_ = std::move(decoded);
  return absl::OkStatus();
}

absl::StatusOr<RecordObject> ObjectReader::FetchRecord(RecordNumber number) {
  const std::string path = RecordName{number}.Path();
  TM_ASSIGN_OR_RETURN(std::string bytes, storage_.Get(path));
  TM_ASSIGN_OR_RETURN(RecordObject record,
                      DecodeRecordObject(std::move(bytes), storage_.Describe(path)));
  if (record.header.number != number) {
    return DataLoss(storage_.Describe(path), " holds record ", record.header.number);
  }
  return record;
}

}  // namespace tidemark::internal
