// Moves rows out of memory: a table's journal rows into the version, and frozen rows that are not
// yet committed into spills. Thread-safe.
#pragma once

#include <memory>

#include "engine/version_log.h"

namespace tidemark::internal {

class Flusher {
 public:
  Flusher(Core& core, FileRegistry& files, VersionLog& log)
      : core_(core), files_(files), log_(log) {}

  // On this thread, after any flush of the table that is running.
  absl::Status Flush(TableId table);
  // These two are called with the core's mutex held. They do nothing if it is already in hand.
  void StartFlush(TableId table);
  void StartSpill(TableId table, const std::shared_ptr<Piece>& piece);

  // With the core's mutex held: of a spill or a flush.
  const absl::Status& last_failure() const { return last_failure_; }
  bool are_spills_paused() const { return core_.background->IsPaused(spill_failed_); }

 private:
  // The table is marked as flushing.
  absl::Status WriteFlush(TableId table, std::shared_ptr<const StoreState> state,
                          uint64_t rollbacks);
  void NoteOutcome(const absl::Status& status);  // With the core's mutex held.
  void Spill(TableId table, const std::weak_ptr<Piece>& queued);

  Core& core_;
  FileRegistry& files_;
  VersionLog& log_;
  absl::Status last_failure_;
  FailedIn spill_failed_;
};

// Gives a piece its epoch, whether it is in memory or spilled. With the core's mutex held.
void Relabel(Layer& layer, Epoch epoch, FileRegistry& files);

}  // namespace tidemark::internal
