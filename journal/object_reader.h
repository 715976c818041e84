// Reads a journal in a bucket, beside writers that append to it, cut it and take it over.
//
// It lists, fetches the newest manifest and the records that it keeps all at once, and lists the
// manifests again. If that one is still there, none of those records was cut meanwhile, since a
// manifest is deleted before its records. That matters beyond a missing object: a deposed writer
// can put a stray record under a number that was cut.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/executor.h"
#include "base/status.h"
#include "journal/journal.h"
#include "journal/manifest_file.h"
#include "journal/object_layout.h"
#include "storage/object_storage.h"

namespace tidemark::internal {

// The names of one kind in `folder`, lowest first. Other objects are passed over.
template <typename Name>
absl::StatusOr<std::vector<Name>> ListNames(Storage& storage, std::string_view folder) {
  TM_ASSIGN_OR_RETURN(const std::vector<StoredFile> files, storage.List(folder));
  std::vector<Name> names;
  for (const StoredFile& file : files) {
    if (const std::optional<Name> name = Name::Parse(file.name)) names.push_back(*name);
  }
  return names;
}

// For one thread at a time.
class ObjectReader {
 public:
  ObjectReader(ObjectStorage& storage, Executor& executor)
      : storage_(storage), executor_(executor) {}

  // Fetches what it does not have yet. False if the location is empty; FAILED_PRECONDITION if it
  // holds other things. Of the records, it leaves those past about `most_bytes` for the next call.
  absl::StatusOr<bool> CatchUp(uint64_t most_bytes = UINT64_MAX);
  bool is_behind() const { return is_behind_; }
  // How often it has forgotten all, since the location may have another store now.
  uint64_t fresh_starts() const { return fresh_starts_; }

  // The rest is for after CatchUp has found a journal.
  const ManifestHeader& manifest() const { return manifest_->header; }
  const std::map<RecordNumber, RecordObject>& records() const { return records_; }
  RecordNumber last() const {
    return records_.empty() ? manifest().number : records_.rbegin()->first;
  }
  RecordNumber Origin() const;
  bool HasStore() const { return Origin() != 0; }
  absl::StatusOr<bool> HasUnfinishedExport() const;
  void Add(const RecordObject& record) { records_.emplace(record.header.number, record); }
  // Of a store, with the records above that object. Each payload can be taken once.
  JournalContents TakeContents(RecordNumber above = 0);

  // As Journal::ReadRemains, in place of CatchUp.
  absl::StatusOr<JournalRemains> ReadRemains() &&;

 private:
  absl::StatusOr<std::optional<ManifestName>> NewestManifest();
  absl::StatusOr<std::optional<ManifestName>> LookCloser();
  // The last record that is listed, or to be fetched now.
  RecordNumber LastWanted(const std::vector<StoredFile>& listed, const ManifestName& name,
                          uint64_t most_bytes);
  bool Has(const ManifestName& name) const;
  // Fetches until a manifest has outlasted the fetching of its records. False if the store has
  // gone.
  absl::StatusOr<bool> FetchUncut(std::optional<ManifestName> newest,
                                  const std::vector<StoredFile>& listed, uint64_t most_bytes);
  absl::Status Fetch(const ManifestName& name, RecordNumber last_record);
  absl::Status FetchManifest(const ManifestName& name);
  absl::StatusOr<RecordObject> FetchRecord(RecordNumber number);

  ObjectStorage& storage_;
  Executor& executor_;
  std::optional<ManifestFile> manifest_;
  std::map<RecordNumber, RecordObject> records_;
  StoredFile anchor_;  // How the last record was listed, which tells a store from its replacement.
  uint64_t fresh_starts_ = 0;
  bool is_behind_ = false;
};

}  // namespace tidemark::internal
