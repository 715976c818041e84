#include "tests/support/stepping_executor.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/status.h"
#include "tests/support/failing_allocations.h"
#include "tests/support/fiber.h"

namespace tidemark::test {

using internal::Duration;
using internal::Lane;
using internal::Task;

SteppingExecutor::SteppingExecutor(uint64_t seed, std::shared_ptr<FakeClock> clock, size_t width)
    : seed_(seed), clock_(std::move(clock)), width_(width), random_(seed) {}

SteppingExecutor::~SteppingExecutor() { Shutdown(); }

void SteppingExecutor::Post(Lane lane, Task task) { PostAfter({}, lane, std::move(task)); }

void SteppingExecutor::PostAfter(Duration delay, Lane /*lane*/, Task task) {
  if (!stopping_) queue_.emplace(clock_->Steady() + delay, std::move(task));
}

void SteppingExecutor::Wait(internal::Mutex& mutex, std::condition_variable& /*changed*/) {
  const AllocationScope scope(/*may_fail=*/false);
  const internal::MutexUnlock unlock(mutex);
  if (current_ == nullptr) {
    StepOrSleep();
  } else {
    current_->waiting = true;
    current_->fiber->Suspend();
  }
}

void SteppingExecutor::Pause(Duration duration) {
  internal::Mutex mutex;
  std::condition_variable unused;
  const internal::MutexLock lock(mutex);
  const Duration end = clock_->Steady() + duration;
  PostAfter(duration, Lane::kRead, [] {});
  while (clock_->Steady() < end) Wait(mutex, unused);
}

void SteppingExecutor::Yield() {
  const AllocationScope scope(/*may_fail=*/false);
  if (current_ == nullptr) {
    while (random_.OneIn(3) && Step()) continue;
  } else if (random_.OneIn(2)) {
    current_->waiting = false;
    current_->fiber->Suspend();
  }
}

void SteppingExecutor::Shutdown() {
  const AllocationScope scope(/*may_fail=*/false);
  stopping_ = true;
  std::exchange(queue_, {}).clear();
  while (!running_.empty()) StepOrSleep();
}

bool SteppingExecutor::Step() {
  TM_CHECK(current_ == nullptr);
  const AllocationScope scope(/*may_fail=*/false);
  // A waiting task is woken to look for itself. It may wake another and wait again, so a few rounds
  // go by before we believe that none can get on.
  for (int round = 0; round < 4; ++round) {
    std::vector<decltype(queue_)::iterator> due;
    for (auto it = queue_.begin(); it != queue_.upper_bound(clock_->Steady()); ++it)
      due.push_back(it);
    const size_t choices = due.size() + running_.size();
    const uint64_t first = choices == 0 ? 0 : random_.Below(choices);
    for (size_t i = 0; i < choices; ++i) {
      size_t choice = (first + i) % choices;
      if (choice >= running_.size()) {
        Start(std::move(queue_.extract(due[choice - running_.size()]).mapped()));
        choice = running_.size() - 1;
      }
      if (Resume(choice)) {
        futile_waits_ = 0;
        return true;
      }
    }
  }
  return false;
}

void SteppingExecutor::RunUntilIdle() {
  while (Step()) continue;
}

void SteppingExecutor::StepOrSleep() {
  if (Step()) return;
  if (const auto next = queue_.upper_bound(clock_->Steady()); next != queue_.end()) {
    clock_->Sleep(next->first - clock_->Steady());
  } else if (++futile_waits_ == 100) {
    std::fprintf(stderr, "deadlock with executor seed %" PRIu64 ": all of %zu tasks wait too\n",
                 seed_, running_.size());
    std::abort();
  }
}

void SteppingExecutor::Start(Task task) {
  if (idle_.empty()) idle_.push_back(std::make_unique<Fiber>());
  running_.push_back({std::move(idle_.back())});
  idle_.pop_back();
  running_.back().fiber->Assign([task = std::move(task)]() mutable {
    const AllocationScope scope(/*may_fail=*/true);
    internal::Attempt(task);
    task = nullptr;
  });
}

bool SteppingExecutor::Resume(size_t index) {
  Running& task = running_[index];
  const bool waited = task.waiting;
  current_ = &task;
  task.fiber->Resume();
  AllocationScope::Current() = false;
  current_ = nullptr;
  if (!task.fiber->idle()) return !waited || !task.waiting;
  idle_.push_back(std::move(task.fiber));
  running_.erase(running_.begin() + static_cast<ptrdiff_t>(index));
  return true;
}

}  // namespace tidemark::test
