#include "engine/sequencer.h"

#include <utility>

namespace tidemark::internal {

absl::Status Sequencer::Run(std::unique_lock<std::mutex> lock,
                            absl::FunctionRef<absl::Status()> work) {
  const uint64_t place = finished_ + line_.size();
  line_.emplace_back();
  core_.WaitUntil(lock, [&] { return finished_ == place; });
  lock.unlock();
  absl::Status status = work();
  lock.lock();
  line_.pop_front();
  ++finished_;
  Advance();
  return status;
}

void Sequencer::Start(std::unique_lock<std::mutex> lock, Task work) {
  line_.push_back(std::move(work));
  if (line_.size() == 1) Advance();
  lock.unlock();
}

void Sequencer::Advance() {
  if (line_.empty()) return;
  if (!line_.front()) {
    core_.changed.notify_all();
    return;
  }
  core_.background->Post(Lane::kFlush, [this, work = std::move(line_.front())] {
    work();
    const std::lock_guard lock(core_.mutex);
    line_.pop_front();
    ++finished_;
    Advance();
  });
}

}  // namespace tidemark::internal
