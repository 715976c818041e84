#include "engine/sequencer.h"

#include <utility>

namespace tidemark::internal {

absl::Status Sequencer::Run(std::unique_lock<std::mutex> lock,
                            absl::FunctionRef<absl::Status()> work) noexcept {
  const uint64_t place = asked_++;
  core_.WaitUntil(lock, [&] { return finished_ == place; });
  lock.unlock();
  absl::Status status = Catching(work);
  lock.lock();
  ++finished_;
  Advance(lock);
  return status;
}

void Sequencer::Start(std::unique_lock<std::mutex> lock, std::list<Queued> work) noexcept {
  const uint64_t place = work.front().place = asked_++;
  queued_.splice(queued_.end(), work);
  if (place == finished_) Advance(lock);
}

void Sequencer::Advance(std::unique_lock<std::mutex>& lock) {
  while (!queued_.empty() && queued_.front().place == finished_) {
    const bool is_posted = Attempt([&] {
      core_.background->Post(Lane::kFlush, [this] {
        std::unique_lock own(core_.mutex);
        RunHead(own);
        Advance(own);
      });
    });
    if (is_posted) return;
    RunHead(lock);  // Others wait for it, so it runs here if nowhere else.
  }
  if (finished_ < asked_) core_.changed.notify_all();
}

void Sequencer::RunHead(std::unique_lock<std::mutex>& lock) {
  Task work = std::move(queued_.front().work);
  queued_.pop_front();
  lock.unlock();
  std::exchange(work, nullptr)();
  lock.lock();
  ++finished_;
}

}  // namespace tidemark::internal
