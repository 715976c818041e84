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

#include "absl/functional/function_ref.h"
#include "base/catching.h"
#include "base/clock.h"
#include "base/mutex.h"

namespace tidemark::internal {

// Each lane has threads of its own, so a long merge delays no flush, and neither delays a read or a
// commit.
enum class Lane : uint8_t { kFlush, kCompaction, kRead, kCommit };
inline constexpr size_t kLanes = 4;

using Task = std::function<void()>;

// Thread-safe.
class Executor {
 public:
  virtual ~Executor() = default;

  // Never runs `task` within the call, so the caller may hold locks. An exception ends a task and
  // nothing else, so a task that others depend on catches its own.
  virtual void Post(Lane lane, Task task) = 0;
  virtual void PostAfter(Duration delay, Lane lane, Task task) = 0;  // For tasks that are brief.
  // How many tasks of the lane are worth running at once.
  virtual size_t Width(Lane lane) const = 0;
  // Whether a task waits for a thread that the system would not give.
  virtual bool IsShortOfThreads(Lane /*lane*/) { return false; }
  // Releases `mutex` until `changed` is signalled. May return early.
  virtual void Wait(Mutex& mutex, std::condition_variable& changed) TM_REQUIRES(mutex) = 0;
  // Long work calls this now and then, with no lock held. It may wait while others have a turn.
  virtual void OfferTurn() {}
  // Waits for running tasks and destroys the others. Not to be called from a task.
  virtual void Shutdown() = 0;

  // False if there is no memory for the task.
  template <typename Call>
  bool TryPost(Lane lane, Call&& call) noexcept {
    return Attempt([&] { Post(lane, std::forward<Call>(call)); });
  }

  // Calls work(0) to work(count - 1), on this thread and on whichever of the lane's are free. If
  // any of them throws, so does this, once all have ended.
  void ForEach(Lane lane, size_t count, absl::FunctionRef<void(size_t)> work);
};

// Starts a thread whenever a task finds none free, and ends idle ones beyond a lane's width. Its
// callers keep to the widths, which for flushes and for merges are `threads`. Null if the system
// does not give each lane its first thread.
std::shared_ptr<Executor> NewThreadExecutor(size_t threads);

}  // namespace tidemark::internal
