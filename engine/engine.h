// An open store: it makes the parts, joins them, and ends them in order. Thread-safe.
//
// The Store and every handle share it, so it outlives Close; after that it only refuses calls.
#pragma once

#include <memory>

#include "engine/backend.h"
#include "engine/recovery.h"
#include "engine/scheduler.h"
#include "engine/sequencer.h"
#include "engine/store_buffers.h"

namespace tidemark::internal {

class Engine : public std::enable_shared_from_this<Engine> {
 public:
  static absl::StatusOr<std::shared_ptr<Engine>> Open(std::string_view location,
                                                      const Options& options);

  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  Core& core() { return core_; }
  // The core, and with it a share in the whole engine.
  std::shared_ptr<Core> SharedCore() { return {shared_from_this(), &core_}; }

  absl::StatusOr<std::shared_ptr<TableWriter>> NewWriter(std::string_view table,
                                                         const WriterOptions& options);
  absl::Status Commit(Epoch epoch, const CommitOptions& options);
  void CommitAsync(Epoch epoch, CommitOptions options,
                   std::function<void(absl::Status)> done) noexcept;
  // Lets `edit` write one record, after all commits that were called before, and before any others.
  absl::Status Edit(absl::FunctionRef<absl::Status(const VersionLog::Turn&)> edit);

  absl::Status Flush();
  absl::Status Compact(std::string_view table);
  absl::Status WaitForIdle();
  absl::Status Refresh();
  Stats GetStats();
  absl::Status Close();

 private:
  Engine(std::shared_ptr<Runtime> runtime, const Options& options, Backend backend,
         const JournalContents& contents);

  void Install(Recovered recovered);
  void Resume();
  absl::Status CheckWritable() const;
  // On the caller's thread; Close waits for it.
  absl::Status RunWhileOpen(absl::FunctionRef<absl::Status()> work);
  void EndBackgroundWork();
  absl::Status FinishWriting();

  Core core_;
  std::shared_ptr<Journal> read_only_journal_;
  const std::shared_ptr<Chore> planning_;
  const std::shared_ptr<Chore> collecting_;
  const std::shared_ptr<FileRegistry> files_;
  VersionLog log_;
  Flusher flusher_;
  Compactor compactor_;
  Collector collector_;
  Scheduler scheduler_;
  Sequencer sequencer_;
  StoreBuffers buffers_;
};

// What a Snapshot holds.
struct PinnedState {
  std::shared_ptr<Core> core;  // First, so that it goes last.
  std::shared_ptr<const StoreState> state;
};

}  // namespace tidemark::internal
