// Some vnodes of a store at one commit, as files and watermarks: what exports and merges are made
// of.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "cache/io_context.h"
#include "tidemark/snapshot.h"
#include "version/version.h"

namespace tidemark::internal {

// Where files can be had.
struct FileSource {
  std::shared_ptr<Storage> storage;
  // Null for files that were made for an extract, whose ids are not unique.
  std::shared_ptr<const IoContext> store_io;
};

struct LocatedEntry {
  FileEntry entry;
  FileSource source;
};

struct TableExtract {
  TableInfo info;
  std::vector<Watermark> watermarks;
  std::vector<LocatedEntry> files;
};

struct Extract {
  Snapshot snapshot;  // Pins the files.
  CommitInfo commit;
  VnodeSet vnodes;
  Retention retention;
  std::vector<TableExtract> tables;
};

// Entries are narrowed to `vnodes` and to the snapshot's epoch, and no file is read. Rows that are
// in no file yet become files in memory, compressed as suits `destination`. The same rows make the
// same bytes each time, so they need not be sent again.
absl::StatusOr<Extract> ExtractFrom(const Snapshot& snapshot, const VnodeSet& vnodes,
                                    const Storage& destination);

}  // namespace tidemark::internal
