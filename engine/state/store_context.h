// What every part of an open store is handed: its runtime, its storage, its tasks, its log, and
// whether it is still open. It holds no rows and no version. Thread-safe.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "engine/runtime/backend.h"
#include "engine/runtime/background_work.h"
#include "engine/state/lifecycle.h"

namespace tidemark::internal {

struct StoreState;

class StoreContext {
 public:
  // `resume` is called when failed work is due again, and `on_stop` once writes have stopped.
  StoreContext(std::shared_ptr<Runtime> shared_runtime, Options opened_with, const Backend& backend,
               std::function<void()> resume, std::function<void()> on_stop);

  Executor& executor() const { return *io->executor; }
  const Tuning& tuning() const { return resources.tuning(); }
  std::shared_ptr<WritePool::Ticket> NewTicket(size_t bytes) const {
    return std::make_shared<WritePool::Ticket>(resources.write_pool(), drain, bytes);
  }

  // These are called with no mutex held.
  template <typename... Parts>
  void Log(const Parts&... parts) const noexcept {
    if (options.log) Attempt([&] { LogLine(Cat(parts...)); });
  }
  // Of work that storage has served or failed.
  void NoteStorage(const absl::Status& status) noexcept;
  // Of background work. What failed is logged, and paused for the round that this gives.
  FailedIn NoteOutcome(std::string_view work, const absl::Status& status) noexcept;
  // Ends all writes and deletions, with UNKNOWN or ABORTED.
  void Stop(const absl::Status& status) noexcept;
  // The same, after an exception has left memory in a state that cannot be trusted.
  absl::Status StopAfter(const absl::Status& thrown) noexcept;

  const std::shared_ptr<Runtime> runtime;  // First, so that it goes last.
  Resources& resources;
  const Options options;
  const std::string location;              // As the backend has it.
  const std::shared_ptr<Storage> storage;  // As the backend made it.
  const std::shared_ptr<IoContext> io;
  const std::shared_ptr<Drain> drain = std::make_shared<Drain>();
  const std::shared_ptr<BackgroundWork> background;
  Lifecycle life;
  // In a read-only store: refreshes it, and gives its state. It is set before the store is shared.
  std::function<absl::StatusOr<std::shared_ptr<const StoreState>>()> catch_up;

 private:
  void LogLine(std::string_view line) const;

  const std::function<void()> on_stop_;
  mutable Mutex log_mutex_;  // The user's log gets one call at a time.
};

}  // namespace tidemark::internal
