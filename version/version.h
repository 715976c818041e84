// All that a store is, but for its rows. Plain data: immutable once shared, and free of I/O.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/hash.h"
#include "tidemark/commit.h"
#include "tidemark/table.h"
#include "version/commit_times.h"
#include "version/file_entry.h"
#include "version/history.h"
#include "version/holding.h"
#include "version/table_watermarks.h"

namespace tidemark::internal {

// Never used twice in a store, so a new table under an old name is another table.
enum class TableId : uint64_t {};

// The number of the journal record that made a version.
using VersionNumber = uint64_t;

struct TableVersion {
  TableVersion(TableId table_id, TableInfo info)
      : id(table_id),
        name(std::move(info.name)),
        options(info.options),
        watermarks(options.watermark) {}

  TableId id;
  std::string name;
  TableOptions options;
  TableWatermarks watermarks;  // Folded at the safe epoch.
  std::shared_ptr<const FileList> files = std::make_shared<const FileList>();
  uint64_t next_sequence = 1;
  // The table's rows in journal records up to this one are in `files`, or are needed no more.
  VersionNumber flushed_through = 0;
  // The version's `last_drop` when it was made: until after that commit, its name may have been
  // another table's.
  std::optional<Epoch> follows_drop;
};

// Without an id, as from format 1, a commit is known by its time and metadata.
inline bool IsSameCommit(const CommitInfo& a, const CommitInfo& b) {
  if (a.id == b.id) return a.epoch == b.epoch && (a.id != 0 || a.time == b.time);
  return (a.id == 0 || b.id == 0) && a == b;
}

inline size_t CommitsBelow(const History<CommitInfo>& commits, Epoch epoch) {
  return PartitionPoint(0, commits.size(), [&](size_t i) { return commits[i].epoch < epoch; });
}

// Never 0, and it fits a double, for those who keep it in JSON.
inline uint64_t CommitIdFrom(uint64_t seed) { return Mix(seed) >> 11 | 1; }

// Where an export came from. Any change to the store's contents clears it.
struct ExportOrigin {
  uint64_t store_id = 0;
};

// The store, and its epoch, that this one began as a whole copy of. It outlasts changes.
struct CopyOrigin {
  uint64_t store_id = 0;
  Epoch epoch = 0;

  bool operator==(const CopyOrigin&) const = default;
};

struct Version {
  // An empty store, whose only commit is epoch 0.
  static Version Empty(uint64_t store_id);

  Epoch committed_epoch() const { return commits.back().epoch; }
  const TableVersion* FindTable(TableId id) const;
  const TableVersion* FindTable(std::string_view name) const;
  absl::StatusOr<const TableVersion*> TableNamed(std::string_view name) const;  // Or NOT_FOUND.
  // The vnodes of `table` that the store holds.
  VnodeSet VnodesOf(const TableVersion& table) const;
  VnodeSet HeldEverywhere() const;  // As Store::HeldVnodes.

  // Each gives OUT_OF_RANGE, with the range that is retained.
  absl::Status CheckReadable(Epoch epoch) const;
  absl::StatusOr<const CommitInfo*> CommitAt(Epoch epoch) const;
  absl::StatusOr<Epoch> EpochAt(WallTime time) const;

  // The safe epoch that `rule` gives, after the commit `next` if there is one.
  Epoch SafeEpochUnder(const Retention& rule, const CommitInfo* next = nullptr) const;

  bool HasSession(uint64_t session) const;
  void AddSession(uint64_t session);  // If it is not there.
  void AddSessionsOf(const FileList& files);

  uint64_t store_id = 0;  // Random.
  VersionNumber number = 0;
  Epoch safe_epoch = 0;
  Retention retention;
  History<CommitInfo> commits;  // Those at or above the safe epoch. Never empty.
  ClockDoubt clock_doubt;
  std::vector<std::shared_ptr<const TableVersion>> tables;  // By id.
  TableId next_table_id{1};
  std::optional<Epoch> last_drop;  // The last commit when a table was last dropped.
  Holding holding;
  // The sessions whose files the journal accounts for, oldest first: one of theirs that no table
  // names is garbage. Any other file may be of a later state of the store, and is never deleted.
  History<uint64_t> sessions;
  std::optional<ExportOrigin> exported_from;
  std::optional<CopyOrigin> copied_from;
};

absl::Status CheckMetadata(std::string_view metadata);  // INVALID_ARGUMENT past its limit.
// INVALID_ARGUMENT for a name or options past a limit.
absl::Status CheckTableInfo(std::string_view name, const TableOptions& options);
// The same, or if they differ from the table's in what never changes.
absl::Status CheckAlteration(const TableVersion& table, const TableOptions& options);

}  // namespace tidemark::internal
