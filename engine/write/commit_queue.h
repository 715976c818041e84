// Runs commits, and the calls that must not overlap with one, in the order they were made.
// Thread-safe.
//
// Each call is admitted and takes its place in one step, so what `admit` saw is the order they run
// in. It is called under the queue's mutex, and if it fails, nothing is queued.
#pragma once

#include <list>

#include "engine/state/store_context.h"

namespace tidemark::internal {

class CommitQueue {
 public:
  using Step = absl::FunctionRef<absl::Status()>;

  explicit CommitQueue(StoreContext& context) : context_(context) {}

  // Waits for its place to come, and runs `work` on the caller's thread.
  absl::Status Run(Step admit, Step work) noexcept;
  // Runs `work`, which does not throw, in the background. While the queue is full it waits first,
  // unless it is called from such work, which would then wait for itself.
  absl::Status Start(Step admit, Task work);
  // Makes those who wait for room look again at whether the store takes writes.
  void Wake();

 private:
  struct Queued {
    Task work;
    uint64_t place = 0;
  };

  void Advance() noexcept TM_REQUIRES(mutex_);  // The head of the line has changed.
  void RunHead() TM_REQUIRES(mutex_);

  StoreContext& context_;
  Mutex mutex_;
  std::condition_variable advanced_;
  std::list<Queued> queued_ TM_GUARDED_BY(mutex_);
  uint64_t asked_ TM_GUARDED_BY(mutex_) = 0;
  uint64_t finished_ TM_GUARDED_BY(mutex_) = 0;
};

}  // namespace tidemark::internal
