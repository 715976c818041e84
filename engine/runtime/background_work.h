// One store's tasks on the runtime's threads, and what happens when they fail.
//
// After Close no task starts, so tasks can use the store without owning it. Work that fails pauses
// until the next round of retries; rounds come after a growing delay. Thread-safe.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "absl/status/status.h"
#include "base/executor.h"
#include "base/mutex.h"

namespace tidemark::internal {

// The round in which some work failed. It is paused while that round lasts.
using FailedIn = std::optional<uint64_t>;

class BackgroundWork : public std::enable_shared_from_this<BackgroundWork> {
 public:
  // `resume` is called at the start of each round, and `on_exception` for a task that throws. Both
  // are called with no lock held, and do not throw.
  BackgroundWork(std::shared_ptr<Executor> executor, std::function<void()> resume,
                 std::function<void(const absl::Status&)> on_exception)
      : executor_(std::move(executor)),
        resume_(std::move(resume)),
        on_exception_(std::move(on_exception)) {}

  // The caller may hold any other lock.
  void Post(Lane lane, Task task);
  // For a brief task. The store counts as idle until it is due.
  void PostAfter(Duration delay, Lane lane, Task task);
  // Runs `work` here and now, holding Close back, unless it is too late.
  void RunNow(absl::FunctionRef<void()> work);

  FailedIn NoteFailure(const absl::Status& status);
  void NoteSuccess();
  bool IsPaused(const FailedIn& failed) const;

  // Retries what is paused, and waits until no task is left. Gives a failure of that round.
  absl::Status WaitForIdle();
  // Waits for running tasks.
  void Close();

 private:
  static constexpr Duration kFirstDelay = std::chrono::milliseconds(100);
  static constexpr Duration kLongestDelay = std::chrono::seconds(10);

  void EndTask();
  void ScheduleRound() TM_REQUIRES(mutex_);
  void StartRound(uint64_t after, bool is_timed);
  void AwaitIdle() TM_REQUIRES(mutex_);

  const std::shared_ptr<Executor> executor_;
  const std::function<void()> resume_;
  const std::function<void(const absl::Status&)> on_exception_;
  mutable Mutex mutex_;
  std::condition_variable changed_;
  size_t posted_ TM_GUARDED_BY(mutex_) = 0;  // And not yet finished.
  size_t running_ TM_GUARDED_BY(mutex_) = 0;
  size_t idle_waiters_ TM_GUARDED_BY(mutex_) = 0;
  bool closed_ TM_GUARDED_BY(mutex_) = false;
  uint64_t round_ TM_GUARDED_BY(mutex_) = 0;
  absl::Status failure_ TM_GUARDED_BY(mutex_);  // The first of this round.
  Duration delay_ TM_GUARDED_BY(mutex_) = kFirstDelay;
};

// A task that runs once more for any number of requests, and never twice at a time.
class Chore : public std::enable_shared_from_this<Chore> {
 public:
  Chore(std::shared_ptr<BackgroundWork> background, Lane lane, Task task)
      : background_(std::move(background)), lane_(lane), task_(std::move(task)) {}

  // The caller may hold any lock. After the store has closed, it does nothing.
  void Request() noexcept {
    if (requests_.fetch_add(1) == 0) Post();
  }

 private:
  void Post() noexcept;

  const std::shared_ptr<BackgroundWork> background_;
  const Lane lane_;
  const Task task_;
  std::atomic<size_t> requests_ = 0;
};

}  // namespace tidemark::internal
