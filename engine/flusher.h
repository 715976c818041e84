// Moves rows out of memory: a table's journal rows into the version, and frozen rows that are not
// yet committed into spills. Thread-safe.
#pragma once

#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "engine/version_log.h"

namespace tidemark::internal {

class Flusher {
 public:
  Flusher(Core& core, FileRegistry& files, VersionLog& log)
      : core_(core), files_(files), log_(log) {}

  // On this thread, after any flush of theirs that is running. They share one record and its syncs.
  absl::Status Flush(std::vector<TableId> tables) {
    return Flush(std::move(tables), /*is_background=*/false);
  }
  // These two are called with the core's mutex held. They do nothing if it is already in hand.
  void StartFlush(TableId table);
  void StartSpill(TableId table, const std::shared_ptr<Piece>& piece);

  // With the core's mutex held: of a spill or a flush.
  const absl::Status& last_failure() const { return last_failure_; }
  bool are_spills_paused() const { return core_.background->IsPaused(spill_failed_); }

 private:
  struct Request {
    TableId table;
    size_t bytes;
    std::unique_ptr<WritePool::Ticket> ticket;  // Null once a flush has taken the request.
  };
  // One table's part in a flush. It pins just that table's rows and files.
  struct Claim {
    TableId table;
    std::shared_ptr<const TableView> view;
    std::shared_ptr<const VnodeWatermarks> watermarks;
  };
  struct Claims {
    std::vector<Claim> tables;
    VersionNumber through = 0;
    Epoch safe_epoch = 0;
    uint64_t rollbacks = 0;
  };

  // Takes at least one of `tables` out, and marks those of them that have rows as flushing.
  absl::StatusOr<Claims> ClaimSome(std::vector<TableId>& tables);
  absl::Status Flush(std::vector<TableId> tables, bool is_background);
  absl::Status WriteFlush(const Claims& claims, bool is_background);
  void FlushRequested(Request& own);
  void NoteOutcome(const absl::Status& status);  // With the core's mutex held.
  void Spill(TableId table, const std::weak_ptr<Piece>& queued);

  Core& core_;
  FileRegistry& files_;
  VersionLog& log_;
  // Guarded by the core's mutex. Its task holds each, so one that never runs leaves no ticket.
  std::deque<std::weak_ptr<Request>> requests_;
  absl::Status last_failure_;
  FailedIn spill_failed_;
};

// A piece's layer with its epoch, whether it is in memory or spilled.
Layer Relabelled(Layer layer, Epoch epoch, FileRegistry& files);

}  // namespace tidemark::internal
