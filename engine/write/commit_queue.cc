#include "engine/write/commit_queue.h"

#include <utility>

namespace tidemark::internal {

namespace {

constexpr uint64_t kMaxQueuedCommits = 64;

thread_local size_t queued_work_on_this_thread = 0;

}  // namespace

absl::Status CommitQueue::Run(Step admit, Step work) noexcept {
  const MutexLock lock(mutex_);
  TM_RETURN_IF_ERROR(Catching(admit));
  const uint64_t place = asked_++;
  while (finished_ != place) context_.executor().Wait(mutex_, advanced_);
  absl::Status status;
  {
    const MutexUnlock unlock(mutex_);
    status = Catching(work);
  }
  ++finished_;
  Advance();
  return status;
}

absl::Status CommitQueue::Start(Step admit, Task work) {
  std::list<Queued> entry;
  entry.push_back({std::move(work)});
  const MutexLock lock(mutex_);
  while (asked_ - finished_ >= kMaxQueuedCommits && queued_work_on_this_thread == 0 &&
         !context_.life.refuses_writes()) {
    context_.executor().Wait(mutex_, advanced_);
  }
  TM_RETURN_IF_ERROR(admit());
  const uint64_t place = entry.front().place = asked_++;
  queued_.splice(queued_.end(), entry);
  if (place == finished_) Advance();
  return absl::OkStatus();
}

void CommitQueue::Wake() {
  const MutexLock lock(mutex_);
  advanced_.notify_all();
}

void CommitQueue::Advance() noexcept {
  while (!queued_.empty() && queued_.front().place == finished_) {
    const bool is_posted = Attempt([&] {
      context_.background->Post(Lane::kCommit, [this] {
        const MutexLock lock(mutex_);
        RunHead();
        Advance();
      });
    });
    if (is_posted) break;
    RunHead();  // Others wait for it, so it runs here if nowhere else.
  }
  advanced_.notify_all();
}

void CommitQueue::RunHead() {
  TM_CHECK(queued_.front().place == finished_);
  Task work = std::move(queued_.front().work);
  queued_.pop_front();
  {
    const MutexUnlock unlock(mutex_);
    ++queued_work_on_this_thread;
    std::exchange(work, nullptr)();
    --queued_work_on_this_thread;
  }
  ++finished_;
}

}  // namespace tidemark::internal
