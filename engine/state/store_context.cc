#include "engine/state/store_context.h"

#include <utility>

#include "engine/runtime/access.h"

namespace tidemark::internal {

StoreContext::StoreContext(std::shared_ptr<Runtime> shared_runtime, Options opened_with,
                           const Backend& backend, std::function<void()> resume,
                           std::function<void()> on_stop)
    : runtime(std::move(shared_runtime)),
      resources(Access::ResourcesOf(*runtime)),
      options(std::move(opened_with)),
      location(backend.location),
      storage(backend.storage),
      io(backend.io),
      background(std::make_shared<BackgroundWork>(
          io->executor, std::move(resume),
          [this](const absl::Status& thrown) { StopAfter(thrown).IgnoreError(); })),
      life(options.read_only),
      on_stop_(std::move(on_stop)) {}

void StoreContext::LogLine(std::string_view line) const {
  const Lanes::Aside aside;
  const MutexLock lock(log_mutex_);
  options.log(line);
}

void StoreContext::NoteStorage(const absl::Status& status) noexcept {
  if (absl::IsUnavailable(status) && storage->habits().fails_slowly) life.NoteOutage(status);
}

FailedIn StoreContext::NoteOutcome(std::string_view work, const absl::Status& status) noexcept {
  if (status.ok()) background->NoteSuccess();
  NoteStorage(status);
  if (status.ok() || absl::IsCancelled(status) || life.closed()) return {};
  Count(io->stats().compaction.background_failures);
  Attempt([&] { Log(work, " failed: ", status.ToString()); });
  const absl::StatusOr<FailedIn> failed =
      Catching([&]() -> absl::StatusOr<FailedIn> { return background->NoteFailure(status); });
  if (!failed.ok()) StopAfter(failed.status()).IgnoreError();
  return failed.value_or(FailedIn());
}

void StoreContext::Stop(const absl::Status& status) noexcept {
  if (!life.Stop(status)) return;
  on_stop_();
  Attempt([&] { Log("writes and deletions have stopped: ", status.ToString()); });
}

absl::Status StoreContext::StopAfter(const absl::Status& thrown) noexcept {
  absl::Status status(absl::StatusCode::kUnknown, "");
  Attempt([&] {
    status =
        Unknown(thrown.message(), "; the store has stopped: reopen it and read its last commit");
  });
  Stop(status);
  return status;
}

}  // namespace tidemark::internal
