// Reads a local store's manifest and journal, and decides where the journal ends.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "journal/journal.h"
#include "journal/manifest_file.h"
#include "storage/local_folder.h"

namespace tidemark::internal {

struct VolumeInfo {
  uint64_t sequence = 0;
  RecordNumber first_number = 0;
  uint64_t size = 0;
};

struct VolumeWrite {
  uint64_t sequence = 0;
  uint64_t offset = 0;
  std::string bytes;
};

struct LocalJournalState {
  JournalContents contents;
  ManifestHeader manifest;
  std::vector<VolumeInfo> volumes;  // Never empty.
  RecordNumber next_number = 0;
  uint64_t end = 0;        // In the last volume.
  uint64_t last_word = 0;  // Before that: a checksum, of the last record or of the header.
  // What a writer must write and sync before anything else. It erases torn records, which could
  // otherwise come back, and repeats those not known to be synced: after a failed sync the kernel
  // may still show bytes that it will never write.
  std::vector<VolumeWrite> repairs;
};

// Fails as Journal::OpenForWriting does. Beside a writer it may see damage where there is none, but
// then not the same damage twice in a row. A `listener` gets the manifest and the records in place
// of the contents, and then there are no repairs.
absl::StatusOr<LocalJournalState> ReadLocalJournal(const LocalFolder& folder,
                                                   JournalTail::Listener* listener = nullptr);
// The same, again until it can tell.
absl::StatusOr<LocalJournalState> ReadBesideWriter(const LocalFolder& folder,
                                                   JournalTail::Listener* listener = nullptr);

// As Journal::ReadRemains.
absl::StatusOr<JournalRemains> ReadLocalRemains(const LocalFolder& folder);

}  // namespace tidemark::internal
