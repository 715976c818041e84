// Carries out what the picker chooses. A merge runs as slices, side by side, and each is installed
// as soon as it is written. Thread-safe.
#pragma once

#include <deque>
#include <memory>
#include <set>

#include "compaction/picker.h"
#include "engine/version_log.h"

namespace tidemark::internal {

class Compactor {
 public:
  Compactor(Core& core, FileRegistry& files, VersionLog& log)
      : core_(core), files_(files), log_(log) {}

  // Drops the table's dead files, and starts the merges that are due. One call at a time.
  void Plan(TableId table);
  // Has the merges start that were put off while large commits came fast. False if there are none.
  bool EndBursts();
  // Merges all of the table's files into one run, and waits for that.
  absl::Status CompactAll(TableId table);

 private:
  struct Job {
    TableId table;
    SequenceRange sequences;
    std::set<FileId> files;
    uint64_t raw_bytes = 0;
    uint64_t rollbacks = 0;
    bool is_requested = false;
    bool is_large_and_oldest = false;
    std::deque<VnodeSet> slices;  // Not yet begun.
    size_t running = 0;
    absl::Status status;
    bool has_ended = false;
  };
  struct Failure {
    TableId table;
    SequenceRange sequences;
    FailedIn round;
  };

  absl::Status DropDeadFiles(TableId table);
  // With the core's mutex held.
  std::vector<SequenceRange> BusyIn(TableId table) const;
  // The tiers of damaged files, and of merges that failed in this round. Others go on without them.
  std::vector<SequenceRange> FailingIn(TableId table);
  bool IsHeld(TableId table) const { return awaited_.contains(table); }
  bool IsInBurst(TableId table);  // If so, it sees to another plan after a lull.
  std::shared_ptr<Job> Start(const TableVersion& table, const MergePick& pick, uint64_t rollbacks);

  void RunNextSlice();
  // Whether the slice is done. A vnode that is too large for one goes on in another.
  absl::StatusOr<bool> RunSlice(const Job& job, const VnodeSet& vnodes);

  Core& core_;
  FileRegistry& files_;
  VersionLog& log_;
  // Guarded by the core's mutex.
  std::vector<std::shared_ptr<Job>> jobs_;
  std::vector<Failure> failures_;
  std::multiset<TableId> awaited_;  // By CompactAll.
};

}  // namespace tidemark::internal
