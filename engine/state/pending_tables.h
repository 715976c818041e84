// The pending rows of each table, and which epochs may be committed. Thread-safe.
//
// Invariant: once a commit is admitted, no writer can seal its epoch or an earlier one.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "engine/state/pending_rows.h"

namespace tidemark::internal {

class PendingTables {
 public:
  // While it lives, its commit is under way.
  class Admission {
   public:
    Admission(Admission&& other) noexcept
        : tables_(std::exchange(other.tables_, nullptr)), epoch_(other.epoch_) {}
    Admission& operator=(Admission&&) = delete;
    ~Admission();

   private:
    friend class PendingTables;
    Admission(PendingTables& tables, Epoch epoch) : tables_(&tables), epoch_(epoch) {}

    PendingTables* tables_;
    Epoch epoch_;
  };

  explicit PendingTables(Executor& executor) : executor_(executor) {}

  std::shared_ptr<PendingRows> Find(TableId table) const;  // Null if there is no such table.
  std::vector<std::shared_ptr<PendingRows>> List() const;

  absl::StatusOr<Admission> Admit(Epoch epoch);
  Epoch last_admitted() const;  // Or committed.
  absl::StatusOr<PendingRows::Seat> TakeSeat(TableId table, const VnodeSet& vnodes,
                                             Epoch first_epoch);
  // A writer is about to leave with unsealed writes, so no commit can be above its last seal.
  void NoteIncompleteAfter(Epoch epoch);

  // `delta` has made `state`. If it throws, nothing has changed.
  void Follow(const Delta& delta, const StoreState& state);

 private:
  Epoch LastAdmitted() const TM_REQUIRES(mutex_) {
    return admitted_.empty() ? committed_ : admitted_.back();
  }

  Executor& executor_;
  mutable Mutex mutex_;
  std::map<TableId, std::shared_ptr<PendingRows>> tables_ TM_GUARDED_BY(mutex_);
  Epoch committed_ TM_GUARDED_BY(mutex_) = 0;
  std::vector<Epoch> admitted_ TM_GUARDED_BY(mutex_);  // Rising.
  Epoch complete_through_ TM_GUARDED_BY(mutex_) = kMaxEpoch;
};

}  // namespace tidemark::internal
