// An open store: it makes the parts, joins them, and ends them in order. Thread-safe.
//
// The Store and every handle share it, so it outlives Close; after that it only refuses calls.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "engine/state/follower.h"
#include "engine/write/commit.h"
#include "engine/write/commit_queue.h"
#include "engine/write/store_buffers.h"

namespace tidemark::internal {

class Engine : public std::enable_shared_from_this<Engine> {
 public:
  static absl::StatusOr<std::shared_ptr<Engine>> Open(std::string_view location,
                                                      const Options& options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  const Lifecycle& life() const { return context_.life; }
  const PendingTables& pending() const { return pending_; }
  std::shared_ptr<const StoreState> CurrentState() const { return log_.Current(); }
  // The context, and with it a share in the whole engine.
  std::shared_ptr<StoreContext> SharedContext() { return {shared_from_this(), &context_}; }
  std::shared_ptr<const PinnedState> Pin(std::shared_ptr<const StoreState> state) {
    return pins_.Pin(SharedContext(), std::move(state));
  }

  absl::StatusOr<std::shared_ptr<TableWriter>> NewWriter(std::string_view table,
                                                         const WriterOptions& options);
  absl::Status Commit(Epoch epoch, const CommitOptions& options);
  // No later commit or edit begins until `done` has returned.
  void CommitAsync(Epoch epoch, CommitOptions options, RowsGo rows_go,
                   std::function<void(absl::Status)> done) noexcept;
  // Lets `edit` write one record, after all commits that were called before, and before any others.
  absl::Status Edit(absl::FunctionRef<absl::Status(const VersionLog::Turn&)> edit);

  absl::Status AlterTable(std::string_view name, const TableOptions& options);

  absl::Status Flush();
  absl::Status Compact(std::string_view table, bool expands_markers = false);
  absl::Status WaitForIdle();
  absl::Status Refresh();
  absl::StatusOr<CommitInfo> WaitForCommit(const CommitInfo& after,
                                           std::chrono::milliseconds timeout);
  Stats GetStats();
  absl::Status Close();

 private:
  Engine(std::shared_ptr<Runtime> runtime, const Options& options, Backend backend);

  absl::Status StartWriting(const JournalContents& contents);
  // On the caller's thread; Close waits for it.
  absl::Status RunWhileOpen(absl::FunctionRef<absl::Status()> work);
  void WakeWriters();  // Those who wait learn that the store takes no more writes.
  void EndBackgroundWork();
  absl::Status FinishWriting();

  StoreContext context_;
  const std::shared_ptr<Chore> planning_;
  const std::shared_ptr<Chore> collecting_;
  const std::shared_ptr<FileRegistry> files_;
  PendingTables pending_{context_.executor()};
  FlushRights flush_rights_{context_.executor()};
  VersionLog log_;
  std::unique_ptr<Follower> follower_;  // Of a read-only store, for the head of the queue.

  Pins pins_;
  const StoreParts parts_{context_, *files_, pending_, flush_rights_, log_, pins_};
  Scheduler workers_{parts_, *planning_, *collecting_};
  CommitQueue queue_{context_};
  StoreBuffers buffers_{context_, workers_};
};

}  // namespace tidemark::internal
