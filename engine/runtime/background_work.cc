#include "engine/runtime/background_work.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"

namespace tidemark::internal {

void BackgroundWork::Post(Lane lane, Task task) {
  {
    const MutexLock lock(mutex_);
    if (closed_) return;
    ++posted_;
  }
  absl::Cleanup unposted = [this] { EndTask(); };
  executor_->Post(lane, [self = shared_from_this(), task = std::move(task)]() mutable {
    self->RunNow([&] {
      const absl::Status thrown = Catching([&] {
        task();
        return absl::OkStatus();
      });
      if (!thrown.ok()) self->on_exception_(thrown);
      task = nullptr;  // What it lets go of may post more work, which idleness has to wait for.
    });
    self->EndTask();
  });
  std::move(unposted).Cancel();
}

void BackgroundWork::EndTask() {
  const MutexLock lock(mutex_);
  if (--posted_ == 0) changed_.notify_all();
}

void BackgroundWork::PostAfter(Duration delay, Lane lane, Task task) {
  executor_->PostAfter(delay, lane, [weak = weak_from_this(), lane, task = std::move(task)] {
    if (const auto self = weak.lock()) self->Post(lane, task);
  });
}

void BackgroundWork::RunNow(absl::FunctionRef<void()> work) {
  {
    const MutexLock lock(mutex_);
    if (closed_) return;
    ++running_;
  }
  const absl::Cleanup end = [&] {
    const MutexLock lock(mutex_);
    if (--running_ == 0 && closed_) changed_.notify_all();
  };
  work();
}

FailedIn BackgroundWork::NoteFailure(const absl::Status& status) {
  const MutexLock lock(mutex_);
  if (failure_.ok() && !closed_) {
    ScheduleRound();
    failure_ = status;
    delay_ = std::min(2 * delay_, kLongestDelay);
  }
  return round_;
}

void BackgroundWork::NoteSuccess() {
  const MutexLock lock(mutex_);
  if (failure_.ok()) delay_ = std::max(delay_ / 2, kFirstDelay);
}

bool BackgroundWork::IsPaused(const FailedIn& failed) const {
  if (!failed) return false;
  const MutexLock lock(mutex_);
  return *failed == round_;
}

void BackgroundWork::ScheduleRound() {
  executor_->PostAfter(delay_, Lane::kFlush, [weak = weak_from_this(), round = round_] {
    if (const auto self = weak.lock()) self->StartRound(round, /*is_timed=*/true);
  });
}

void BackgroundWork::StartRound(uint64_t after, bool is_timed) {
  {
    const MutexLock lock(mutex_);
    if (failure_.ok() || after != round_ || closed_) return;
    // Retries that fail slowly would overlap, and the store would never be idle.
    const auto put_off = [&] {
      mutex_.AssumeHeld();
      ScheduleRound();
    };
    if (is_timed && idle_waiters_ > 0 && Attempt(put_off)) return;
    failure_ = absl::OkStatus();
    ++round_;
    ++posted_;
  }
  RunNow(resume_);
  EndTask();
}

void BackgroundWork::AwaitIdle() {
  while (posted_ > 0 && !closed_) executor_->Wait(mutex_, changed_);
}

absl::Status BackgroundWork::WaitForIdle() {
  const MutexLock lock(mutex_);
  ++idle_waiters_;
  AwaitIdle();
  // A failure may date from before the call, so it gets another try.
  {
    const uint64_t round = round_;
    const MutexUnlock unlock(mutex_);
    StartRound(round, /*is_timed=*/false);
  }
  AwaitIdle();
  --idle_waiters_;
  return failure_;
}

void BackgroundWork::Close() {
  const MutexLock lock(mutex_);
  closed_ = true;
  changed_.notify_all();
  while (running_ > 0) executor_->Wait(mutex_, changed_);
}

// One pass at a time, so that the work it starts gets the thread before its next.
void Chore::Post() noexcept {
  const bool is_posted = Attempt([&] {
    background_->Post(lane_, [self = shared_from_this()] {
      const size_t seen = self->requests_;
      self->task_();
      if (self->requests_.fetch_sub(seen) > seen) self->Post();
    });
  });
  if (!is_posted) requests_ = 0;  // The next request makes up for this one.
}

}  // namespace tidemark::internal
