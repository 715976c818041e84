// The owner of a store's committed state, and the one place where that changes: a delta is written
// to the journal, and then the state that it makes is published. Thread-safe.
//
// Invariants:
// - The state changes only in a turn, and is then what recovery would make of the journal.
// - The pending rows have followed a change before anyone can see it.
// - Nothing is written once the store has stopped.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

#include "engine/state/file_registry.h"
#include "engine/state/layer_keeper.h"
#include "engine/state/pending_tables.h"
#include "engine/state/recovery.h"
#include "engine/state/store_context.h"

namespace tidemark::internal {

struct Change {
  Delta delta;
  bool sync = true;
  JournalLayers rows = {};  // What the delta's rows decode to.
};

class VersionLog {
 public:
  // The right to write the next record. Turns go in order, or a stream of commits would starve the
  // flushes. Only those who want one wait for it, so it may be held during I/O.
  class Turn {
   public:
    explicit Turn(VersionLog& log);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    const StoreState& state() const { return *state_; }  // As it was when the turn began.
    absl::Status Write(Change change) const;             // At most once.
    absl::Status Sync() const;

   private:
    VersionLog& log_;
    std::shared_ptr<const StoreState> state_;
  };

  // Is told of each change, in its turn, and does not throw.
  using Listener =
      std::function<void(const StoreState& before, const Delta& delta, const StoreState& after)>;

  VersionLog(StoreContext& context, FileRegistry& files, PendingTables& pending,
             const FlushRights& rights, std::shared_ptr<Journal> journal, Listener listener)
      : context_(context),
        files_(files),
        pending_(pending),
        listener_(std::move(listener)),
        journal_(std::move(journal)),
        layers_(context.resources.budget(), rights) {}

  // Makes that the state: at opening, and again in a read-only store. It shares what it can with
  // the one before, unless `rollbacks` is another.
  void Load(Recovered recovered, uint64_t rollbacks = 0);
  std::shared_ptr<const StoreState> Current() const;  // Null until then.

  // Before an SST is made: the journal must durably account for this opening's files.
  absl::Status PrepareToCreate();
  // Whether files that the state has let go of by now may be deleted: the records that release them
  // are made durable, and the store is still ours.
  absl::Status PrepareToDelete();
  // As the journal's Checkpoint.
  absl::Status WriteManifest(std::string_view payload, RecordNumber number, RecordNumber keep_from);

  // Until Close, which nothing runs beside.
  const std::shared_ptr<Journal>& journal() const { return journal_; }
  void Close();  // Gives up the store.

 private:
  absl::Status Write(const StoreState& state, Change change);
  void Publish(std::shared_ptr<const StoreState> state);
  // The store stops if the call throws, or gives UNKNOWN or ABORTED.
  absl::Status Writing(absl::FunctionRef<absl::Status()> call);

  StoreContext& context_;
  FileRegistry& files_;
  PendingTables& pending_;
  const Listener listener_;
  std::atomic<bool> may_create_ = false;
  // The turn's holder changes these two.
  std::shared_ptr<Journal> journal_;
  LayerKeeper layers_;
  MemoryCharge history_charge_{context_.resources.budget(), MemoryUse::kVersions};

  mutable Mutex mutex_;
  std::condition_variable turn_ended_;
  std::shared_ptr<const StoreState> state_ TM_GUARDED_BY(mutex_);
  uint64_t turns_asked_ TM_GUARDED_BY(mutex_) = 0;
  uint64_t turns_ended_ TM_GUARDED_BY(mutex_) = 0;
};

}  // namespace tidemark::internal
