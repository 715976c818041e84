// What the parts of an open store share, and the one mutex that guards it.
//
// No I/O is done under any mutex. They are taken in this order: the write pool's, a writer's, the
// core's, and then those that guard nothing but their own object.
#pragma once

#include <atomic>
#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "base/process.h"
#include "base/status.h"
#include "engine/background_work.h"
#include "engine/resources.h"
#include "engine/store_state.h"
#include "tidemark/options.h"

namespace tidemark::internal {

class TableWriter;

// An open writer, as the rest of the store sees it.
struct WriterSeat {
  WriterSeat(VnodeSet owned, Epoch floor) : vnodes(std::move(owned)), sealed_through(floor) {}

  const VnodeSet vnodes;
  Epoch sealed_through;  // It can seal only later epochs. Changed under its mutex and the core's.
  std::weak_ptr<TableWriter> writer;
  std::atomic<size_t> active_bytes = 0;

  // What the writer reads beneath its active rows. The store resets it at each change, so an idle
  // writer pins nothing.
  std::mutex view_mutex;
  std::shared_ptr<const TableView> view;
};

// Rows that a writer has frozen, from then until their commit.
struct Piece {
  Layer layer;  // Its epochs are kMaxEpoch while it is unsealed.
  const WriterSeat* unsealed_by = nullptr;
  bool is_queued = false;  // For a spill.
  bool is_busy = false;    // A spill or a commit is writing it.
};

// What there is to a table besides its committed state.
struct OpenTable {
  void ResetViews() const;
  bool MaySpill(const Piece& piece) const {
    return !piece.layer.spill && !piece.is_busy &&
           (piece.unsealed_by != nullptr || piece.layer.rows.min_epoch > claimed_through);
  }

  std::vector<std::shared_ptr<WriterSeat>> writers;
  std::vector<std::shared_ptr<Piece>> pieces;  // In the order they were frozen.
  std::vector<EpochWatermarks> watermarks;     // Sealed and not committed, in the order of sealing.
  std::list<std::pair<VnodeSet, Epoch>> last_seals;  // Uncommitted, of writers that have closed.

  Epoch claimed_through =
      0;  // A commit is waiting for the pieces up to this epoch: none may spill.

  bool is_flush_queued = false;
  // While a flush runs: the last record whose rows it takes. There is one at a time.
  std::optional<VersionNumber> flushing_through;
  FailedIn flush_failed;

  std::optional<Duration> last_large_commit;
  bool awaits_lull = false;  // Merges are put off, and it will be looked at again.
  bool needs_picking = false;
  bool has_failed_merge = false;  // Its last one.
  size_t merges = 0;              // That have been picked, and have not ended.
};

struct Core {
  Core(std::shared_ptr<Runtime> shared_runtime, Options opened_with,
       std::shared_ptr<Storage> bare_storage);

  bool is_open() const { return !closed.load(std::memory_order_relaxed) && birthplace.is_here(); }
  // FAILED_PRECONDITION once it is closed, or in a forked child.
  absl::Status CheckOpen() const {
    TM_RETURN_IF_ERROR(birthplace.Check());
    return closed.load(std::memory_order_relaxed) ? ClosedError() : absl::OkStatus();
  }
  // With the mutex held: also if it is closing or read-only, or a failure has stopped its writes.
  absl::Status CheckWritable() const;
  static absl::Status ClosedError();

  std::shared_ptr<const StoreState> CurrentState() const;
  // With the mutex held. Null if the table has been dropped.
  OpenTable* FindTable(TableId id);
  void WaitUntil(std::unique_lock<std::mutex>& lock, absl::FunctionRef<bool()> done) {
    resources.executor().WaitUntil(lock, changed, done);
  }
  // These are called with no mutex held.
  template <typename... Parts>
  void Log(const Parts&... parts) const noexcept {
    if (options.log) Attempt([&] { LogLine(Cat(parts...)); });
  }
  FailedIn NoteFailure(std::string_view work, const absl::Status& status) noexcept;
  // Ends all writes and deletions, with UNKNOWN or ABORTED.
  void Stop(const absl::Status& status) noexcept;
  // The same, after an exception has left memory in a state that cannot be trusted.
  absl::Status StopAfter(const absl::Status& thrown) noexcept;

  const std::shared_ptr<Runtime> runtime;  // First, so that it goes last.
  const Birthplace birthplace;
  Resources& resources;
  const Options options;
  const std::shared_ptr<Storage> storage;  // As the backend made it.
  const std::shared_ptr<IoContext> io;
  const std::shared_ptr<Drain> drain = std::make_shared<Drain>();
  std::shared_ptr<BackgroundWork> background;
  std::atomic<uint64_t> manifest_bytes = 0;
  std::atomic<bool> closed = false;
  std::atomic<bool> refuses_writes = false;  // CheckWritable would fail.

  mutable std::mutex mutex;
  std::condition_variable changed;
  std::shared_ptr<const StoreState> state;
  std::map<TableId, OpenTable> tables;  // Those of `state`.
  bool is_closing = false;
  absl::Status stopped;                  // UNKNOWN or ABORTED.
  std::vector<Epoch> commits_under_way;  // Rising.
  // A writer was destroyed with unsealed writes. No commit can be above its last seal.
  std::optional<Epoch> incomplete_after;
  uint64_t rollbacks = 0;  // What a job wrote is of no use if this has changed since it began.

 private:
  void LogLine(std::string_view line) const;

  mutable std::mutex log_mutex_;
};

}  // namespace tidemark::internal
