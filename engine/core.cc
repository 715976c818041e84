#include "engine/core.h"

#include "base/status.h"
#include "engine/access.h"

namespace tidemark::internal {

void OpenTable::ResetViews() const {
  for (const auto& seat : writers) {
    const std::lock_guard lock(seat->view_mutex);
    seat->view.reset();
  }
}

Core::Core(std::shared_ptr<Runtime> shared_runtime, Options opened_with,
           std::shared_ptr<Storage> bare_storage)
    : runtime(std::move(shared_runtime)),
      resources(Access::ResourcesOf(*runtime)),
      options(std::move(opened_with)),
      storage(std::move(bare_storage)),
      io(resources.NewIoContext(storage)) {}

absl::Status Core::ClosedError() { return FailedPrecondition("the store is closed"); }

absl::Status Core::CheckWritable() const {
  if (is_closing) return ClosedError();
  if (options.read_only) return FailedPrecondition("the store was opened read-only");
  return stopped;
}

std::shared_ptr<const StoreState> Core::CurrentState() const {
  // In a child nothing changes it any more, and the mutex may be held by a thread that is not
  // there.
  if (!birthplace.is_here()) return state;
  const std::lock_guard lock(mutex);
  return state;
}

OpenTable* Core::FindTable(TableId id) {
  const auto it = tables.find(id);
  return it == tables.end() ? nullptr : &it->second;
}

void Core::LogLine(std::string_view line) const {
  const std::lock_guard lock(log_mutex_);
  options.log(line);
}

FailedIn Core::NoteFailure(std::string_view work, const absl::Status& status) noexcept {
  Count(io->stats().compaction.background_failures);
  Attempt([&] { Log(work, " failed: ", status.ToString()); });
  const absl::StatusOr<FailedIn> failed =
      Catching([&]() -> absl::StatusOr<FailedIn> { return background->NoteFailure(status); });
  if (!failed.ok()) StopAfter(failed.status()).IgnoreError();
  return failed.value_or(FailedIn());
}

void Core::Stop(const absl::Status& status) noexcept {
  std::unique_lock lock(mutex);
  if (!stopped.ok()) return;
  stopped = status;
  refuses_writes = true;
  changed.notify_all();
  lock.unlock();
  Attempt([&] { Log("writes and deletions have stopped: ", status.ToString()); });
}

absl::Status Core::StopAfter(const absl::Status& thrown) noexcept {
  absl::Status status(absl::StatusCode::kUnknown, "");
  Attempt([&] {
    status =
        Unknown(thrown.message(), "; the store has stopped: reopen it and read its last commit");
  });
  Stop(status);
  return status;
}

}  // namespace tidemark::internal
