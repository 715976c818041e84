// One store's tasks on the runtime's threads, and what happens when they fail.
//
// After Close no task starts, so tasks can use the store without owning it. Work that fails pauses
// until the next round of retries; rounds come after a growing delay. Thread-safe.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "absl/status/status.h"
#include "base/executor.h"

namespace tidemark::internal {

// The round in which some work failed. It is paused while that round lasts.
using FailedIn = std::optional<uint64_t>;

class BackgroundWork : public std::enable_shared_from_this<BackgroundWork> {
 public:
  // `resume` is called at the start of each round, and `on_exception` for a task that throws. Both
  // are called with no lock held, and do not throw.
  BackgroundWork(Executor& executor, std::function<void()> resume,
                 std::function<void(const absl::Status&)> on_exception)
      : executor_(executor), resume_(std::move(resume)), on_exception_(std::move(on_exception)) {}

  // The caller may hold any other lock.
  void Post(Lane lane, Task task);
  // The store counts as idle until the task is due.
  void PostAfter(Duration delay, Lane lane, Task task);
  // Runs `work` here and now, holding Close back. False if it is too late.
  bool RunNow(absl::FunctionRef<void()> work);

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
  void ScheduleRound();  // With the mutex held.
  void StartRound(uint64_t after, bool is_timed);

  Executor& executor_;
  const std::function<void()> resume_;
  const std::function<void(const absl::Status&)> on_exception_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  size_t posted_ = 0;  // And not yet finished.
  size_t running_ = 0;
  size_t idle_waiters_ = 0;
  bool closed_ = false;
  uint64_t round_ = 0;
  absl::Status failure_;  // The first of this round.
  Duration delay_ = kFirstDelay;
};

}  // namespace tidemark::internal
