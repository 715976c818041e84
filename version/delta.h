// A change from one version to the next: the payload of a journal record.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "version/version.h"

namespace tidemark::internal {

// Rows that a small commit carries with it. The version takes no notice of them.
struct EpochRows {
  Epoch epoch = 0;
  std::string encoded;  // See buffer/row_codec.h.
};

// Of the files that a record removes, those that were dead and went unread. Only tools read it.
struct Freed {
  uint64_t files = 0;
  uint64_t bytes = 0;
};

struct TableDelta {
  TableId table{};
  std::vector<EpochWatermarks> watermarks = {};  // By rising epoch.
  std::vector<FileId> removed = {};              // All entries of these files go,
  FileList added = {};                           // and then these come.
  std::optional<VersionNumber> flushed_through = {};
  std::vector<EpochRows> rows = {};  // Oldest first.
  std::optional<TableOptions> options = {};
  Freed freed = {};
};

struct Delta {
  std::optional<TableInfo> created_table = {};  // It gets the version's next id.
  std::optional<TableId> dropped_table = {};
  std::optional<Epoch> rollback = {};
  std::optional<CommitInfo> commit = {};  // With the clock's reading, which is 0 or more.
  std::optional<Retention> retention = {};
  std::optional<Epoch> safe_epoch = {};
  std::vector<TableDelta> tables = {};
  std::optional<TableId> created_id =
      {};                               // Said outright, for a reader that lacks earlier records.
  std::vector<uint64_t> sessions = {};  // Durable before their first file is made.

  // Whether it changes what a user stored, and not only where that lies or how long it is kept.
  bool ChangesContents() const {
    return created_table || dropped_table || rollback || commit || AltersTable();
  }
  bool AltersTable() const {
    return std::ranges::any_of(tables, [](const TableDelta& t) { return t.options.has_value(); });
  }
};

// The one way from a version to the next, live and in recovery. Shares what it leaves alone.
// DATA_LOSS if the delta does not fit.
absl::StatusOr<Version> Apply(const Version& version, const Delta& delta);

// The entries that count at or below `epoch`, with their ceilings lowered to it.
FileList FilesUpTo(const FileList& files, Epoch epoch);

// Whether `bound` is a time in a time table, and a key in any other.
inline bool Suits(const Bound& bound, WatermarkKind kind) {
  return std::holds_alternative<EventTime>(bound) == (kind == WatermarkKind::kTime);
}

}  // namespace tidemark::internal
