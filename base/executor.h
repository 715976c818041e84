// Where background work runs, and how anyone waits for it.
//
// Every wait for background work goes through Wait, so an executor that has no threads can run its
// tasks from there. For that to end, a task waits only for work that is already running: what has
// not started, it does itself.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "base/catching.h"
#include "base/clock.h"

namespace tidemark::internal {

// Each lane has threads of its own, so a long merge delays no commit, and neither delays a read.
enum class Lane : uint8_t { kFlush, kCompaction, kRead };

using Task = std::function<void()>;

// Thread-safe.
class Executor {
 public:
  virtual ~Executor() = default;

  // Never runs `task` within the call, so the caller may hold locks. An exception ends a task and
  // nothing else, so a task that others depend on catches its own.
  virtual void Post(Lane lane, Task task) = 0;
  virtual void PostAfter(Duration delay, Lane lane, Task task) = 0;
  // How many tasks of the lane can run at once.
  virtual size_t Width(Lane lane) const = 0;
  // Releases `lock` until `changed` is signalled. May return early.
  virtual void Wait(std::unique_lock<std::mutex>& lock, std::condition_variable& changed) = 0;
  // Waits for running tasks and destroys the others. Not to be called from a task.
  virtual void Shutdown() = 0;

  void WaitUntil(std::unique_lock<std::mutex>& lock, std::condition_variable& changed,
                 absl::FunctionRef<bool()> done) {
    while (!done()) Wait(lock, changed);
  }

  // False if there is no memory for the task.
  template <typename Call>
  bool TryPost(Lane lane, Call&& call) noexcept {
    return Attempt([&] { Post(lane, std::forward<Call>(call)); });
  }

  // Calls work(0) to work(count - 1), on this thread and on whichever of the lane's are free. If
  // any of them throws, so does this, once all have ended.
  void ForEach(Lane lane, size_t count, absl::FunctionRef<void(size_t)> work);
};

// Has `threads` for flushes, as many for compaction, and up to 64 for reads. All but the first of
// each lane start on demand. Null if the system gives no more threads.
std::shared_ptr<Executor> NewThreadExecutor(size_t threads);

}  // namespace tidemark::internal
