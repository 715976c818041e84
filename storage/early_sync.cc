#include "storage/early_sync.h"

namespace tidemark::internal {

struct EarlySync::Shared {
  enum class State : uint8_t { kIdle, kQueued, kRunning };

  // A task that finds nothing queued has come too late, and `file` may be gone.
  void Run(WritableFile& file) {
    const MutexLock lock(mutex);
    if (state != State::kQueued) return;
    state = State::kRunning;
    absl::Status outcome;
    {
      const MutexUnlock unlock(mutex);
      outcome = Catching([&] { return file.SyncSoFar(); });
    }
    status.Update(outcome);
    state = State::kIdle;
    ended.notify_all();
  }

  Mutex mutex;
  std::condition_variable ended;
  State state TM_GUARDED_BY(mutex) = State::kIdle;
  absl::Status status TM_GUARDED_BY(mutex);
};

void EarlySync::Start() {
  if (!shared_) shared_ = std::make_shared<Shared>();
  const MutexLock lock(shared_->mutex);
  if (shared_->state != Shared::State::kIdle) return;
  shared_->state = Shared::State::kQueued;
  // It is all waiting, like a read.
  executor_.Post(Lane::kRead, [shared = shared_, &file = file_] { shared->Run(file); });
}

absl::Status EarlySync::Stop() {
  if (!shared_) return absl::OkStatus();
  const MutexLock lock(shared_->mutex);
  while (shared_->state == Shared::State::kRunning) executor_.Wait(shared_->mutex, shared_->ended);
  shared_->state = Shared::State::kIdle;
  return shared_->status;
}

}  // namespace tidemark::internal
