// Some vnodes of a store at one commit, as files and watermarks: what exports and merges are made
// of.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "cache/io_context.h"
#include "tidemark/parts.h"
#include "tidemark/snapshot.h"
#include "version/version.h"

namespace tidemark::internal {

// Where files can be had.
struct FileSource {
  std::shared_ptr<IoContext> io;  // Null for files that were written at the destination.
  // Behind `io`, as the backend made it. Null for files that were made for an extract, whose ids
  // are not unique.
  std::shared_ptr<Storage> store;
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
  Retention retention;
  std::vector<TableExtract> tables;
};

// What a store holds of these vnode numbers. INVALID_ARGUMENT if it lacks some, or if that would
// split tables whose vnode counts differ: one number stands for other keys in each.
absl::StatusOr<Holding> HoldingOf(const Version& version, const VnodeSet& numbers);

// The part of a table's files and watermarks that counts at `epoch` in `vnodes`.
TableExtract ExtractTable(const TableVersion& table, Epoch epoch, const VnodeSet& vnodes,
                          const FileSource& source);

// Entries are narrowed to `holding` and to the snapshot's epoch, and no file is read. Rows that are
// in no file yet become files in memory, compressed as suits `destination`. The same rows make the
// same bytes each time, so they need not be sent again.
absl::StatusOr<Extract> ExtractFrom(const Snapshot& snapshot, const Holding& holding,
                                    const Storage& destination);

// Each once, by name.
std::vector<CommitFile> ListFiles(std::span<const TableExtract> tables, std::string_view location);

// Gives its tables to a version that has one commit. Those that share a name have the same options
// and disjoint vnodes. `file_of` says what the version is to know of an entry's file.
using FileOf = absl::FunctionRef<std::shared_ptr<const FileInfo>(const LocatedEntry&)>;
void AddTables(std::span<const TableExtract> tables, FileOf file_of, Version& version);

}  // namespace tidemark::internal
