#include "storage/early_sync.h"

namespace tidemark::internal {

struct EarlySync::Shared {
  enum class State : uint8_t { kIdle, kQueued, kRunning };

  // A task that finds nothing queued has come too late, and `file` may be gone.
  void Run(WritableFile& file) {
    std::unique_lock lock(mutex);
    if (state != State::kQueued) return;
    state = State::kRunning;
    lock.unlock();
    const absl::Status outcome = Catching([&] { return file.SyncSoFar(); });
    lock.lock();
    status.Update(outcome);
    state = State::kIdle;
    ended.notify_all();
  }

  std::mutex mutex;
  std::condition_variable ended;
  State state = State::kIdle;
  absl::Status status;
};

void EarlySync::Start() {
  if (!shared_) shared_ = std::make_shared<Shared>();
  const std::lock_guard lock(shared_->mutex);
  if (shared_->state != Shared::State::kIdle) return;
  shared_->state = Shared::State::kQueued;
  // It is all waiting, like a read.
  executor_.Post(Lane::kRead, [shared = shared_, &file = file_] { shared->Run(file); });
}

absl::Status EarlySync::Stop() {
  if (!shared_) return absl::OkStatus();
  std::unique_lock lock(shared_->mutex);
  executor_.WaitUntil(lock, shared_->ended,
                      [&] { return shared_->state != Shared::State::kRunning; });
  shared_->state = Shared::State::kIdle;
  return shared_->status;
}

}  // namespace tidemark::internal
