// Sees, whenever it is woken, that all due background work is under way. Thread-safe.
#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "engine/collector.h"
#include "engine/compactor.h"
#include "engine/flusher.h"

namespace tidemark::internal {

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
  // One pass at a time, so that the work it starts gets the thread before its next.
  void Post() noexcept {
    const bool is_posted = Attempt([&] {
      background_->Post(lane_, [self = shared_from_this()] {
        const size_t seen = self->requests_;
        self->task_();
        if (self->requests_.fetch_sub(seen) > seen) self->Post();
      });
    });
    if (!is_posted) requests_ = 0;  // The next request makes up for this one.
  }

  const std::shared_ptr<BackgroundWork> background_;
  const Lane lane_;
  const Task task_;
  std::atomic<size_t> requests_ = 0;
};

class Scheduler {
 public:
  Scheduler(Core& core, VersionLog& log, Flusher& flusher, Compactor& compactor,
            Collector& collector)
      : core_(core), log_(log), flusher_(flusher), compactor_(compactor), collector_(collector) {}

  // Each is the task of a chore.
  void Plan();
  void Collect();

 private:
  void StartDueWork();
  // Whether the journal can now be cut at `cut`.
  bool StartFlushes(std::optional<RecordNumber> cut);

  Core& core_;
  VersionLog& log_;
  Flusher& flusher_;
  Compactor& compactor_;
  Collector& collector_;
  FailedIn checkpoint_failed_;
};

}  // namespace tidemark::internal
