#include "base/executor.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <exception>
#include <list>
#include <map>
#include <thread>
#include <utility>
#include <vector>

#include "base/process.h"

namespace tidemark::internal {

namespace {

class ThreadPool {
 public:
  ThreadPool(const char* name, size_t width, Priority priority = Priority::kUsual)
      : name_(name), width_(width), priority_(priority) {}

  size_t width() const { return width_; }

  bool StartFirstThread() {
    const MutexLock lock(mutex_);
    return AddThread();
  }

  void Post(Duration delay, Task task) {
    const MutexLock lock(mutex_);
    if (stopping_) return;
    if (delay > Duration()) {
      timers_.emplace(std::chrono::steady_clock::now() + delay, std::move(task));
    } else {
      ready_.push_back(std::move(task));
    }
    Staff();
  }

  bool IsShortOfThreads() {
    const MutexLock lock(mutex_);
    return free_ < ready_.size();
  }

  void Shutdown() {
    std::thread retired;
    std::list<Task> ready;
    Timers timers;
    std::vector<std::thread> threads;
    {
      const MutexLock lock(mutex_);
      stopping_ = true;
      ready.swap(ready_);
      timers.swap(timers_);
      threads.swap(threads_);
      retired.swap(retired_);
    }
    wake_.notify_all();
    for (std::thread& thread : threads) thread.join();
    if (retired.joinable()) retired.join();
  }

 private:
  using Timers = std::multimap<std::chrono::steady_clock::time_point, Task>;

  // Sees to a free thread for each ready task, and one for the timers. If none can be had, those
  // that exist take the tasks.
  void Staff() TM_REQUIRES(mutex_) {
    if (free_ < ready_.size() + (timers_.empty() ? 0 : 1)) AddThread();
    wake_.notify_one();
  }

  bool AddThread() TM_REQUIRES(mutex_) {
    try {
      threads_.reserve(std::bit_ceil(threads_.size() + 1));
      threads_.push_back(StartThread(name_, [this] { Work(); }, priority_));
    } catch (...) {
      return false;
    }
    ++free_;
    return true;
  }

  // The thread that retired before has let go of the mutex for good.
  void Retire() TM_REQUIRES(mutex_) {
    if (retired_.joinable()) retired_.join();
    const auto own = std::ranges::find(threads_, std::this_thread::get_id(), &std::thread::get_id);
    retired_ = std::move(*own);
    threads_.erase(own);
    --free_;
    wake_.notify_all();
  }

  void Work() {
    constexpr auto kLongestIdle = std::chrono::seconds(10);
    const MutexLock lock(mutex_);
    auto idle_since = std::chrono::steady_clock::now();
    while (!stopping_) {
      Task task;
      if (!timers_.empty() && timers_.begin()->first <= std::chrono::steady_clock::now()) {
        task = std::move(timers_.extract(timers_.begin()).mapped());
      } else if (!ready_.empty()) {
        task = std::move(ready_.front());
        ready_.pop_front();
      } else {
        const bool is_spare = threads_.size() > width_ && free_ > 1;
        const auto now = std::chrono::steady_clock::now();
        // Not for ever: before glibc 2.30 the deadline goes to another clock, and would overflow.
        auto due = is_spare ? idle_since + kLongestIdle : now + std::chrono::hours(1);
        if (due <= now) {
          Retire();
          return;
        }
        if (!timers_.empty()) due = std::min(due, timers_.begin()->first);
        mutex_.Lend([&](std::unique_lock<std::mutex>& held) { wake_.wait_until(held, due); });
        continue;
      }
      --free_;
      if (!timers_.empty()) Staff();
      {
        const MutexUnlock unlock(mutex_);
        Attempt(std::exchange(task, nullptr));
      }
      ++free_;
      idle_since = std::chrono::steady_clock::now();
    }
  }

  const char* const name_;
  const size_t width_;
  const Priority priority_;
  Mutex mutex_;
  std::condition_variable wake_;
  std::list<Task> ready_ TM_GUARDED_BY(mutex_);
  Timers timers_ TM_GUARDED_BY(mutex_);
  std::vector<std::thread> threads_ TM_GUARDED_BY(mutex_);
  std::thread retired_ TM_GUARDED_BY(mutex_);
  size_t free_ TM_GUARDED_BY(mutex_) = 0;
  bool stopping_ TM_GUARDED_BY(mutex_) = false;
};

class ThreadExecutor final : public Executor {
 public:
  explicit ThreadExecutor(size_t threads)
      : pools_{ThreadPool("tidemark-flush", threads),
               ThreadPool("tidemark-merge", threads, Priority::kLow),
               ThreadPool("tidemark-read", kReadThreads), ThreadPool("tidemark-commit", 1)} {}
  ~ThreadExecutor() override { Shutdown(); }

  bool Start() { return std::ranges::all_of(pools_, &ThreadPool::StartFirstThread); }
  void Post(Lane lane, Task task) override { PostAfter({}, lane, std::move(task)); }
  void PostAfter(Duration delay, Lane lane, Task task) override {
    pools_[static_cast<size_t>(lane)].Post(delay, std::move(task));
  }
  size_t Width(Lane lane) const override { return pools_[static_cast<size_t>(lane)].width(); }
  bool IsShortOfThreads(Lane lane) override {
    return pools_[static_cast<size_t>(lane)].IsShortOfThreads();
  }
  void Wait(Mutex& mutex, std::condition_variable& changed) override TM_REQUIRES(mutex) {
    // NOLINTNEXTLINE(bugprone-spuriously-wake-up-functions): callers loop.
    mutex.Lend([&](std::unique_lock<std::mutex>& held) { changed.wait(held); });
  }
  void Shutdown() override {
    for (ThreadPool& pool : pools_) pool.Shutdown();
  }

 private:
  // They sleep in storage calls, so their number follows requests in flight, not cores.
  static constexpr size_t kReadThreads = 64;

  std::array<ThreadPool, kLanes> pools_;
};

// Outlives ForEach in helpers that start late. Those find nothing left, and never touch `work`.
class SharedLoop {
 public:
  SharedLoop(size_t count, absl::FunctionRef<void(size_t)> work) : count_(count), work_(work) {}

  void Drain() {
    for (size_t index = next_++; index < count_; index = next_++) {
      std::exception_ptr thrown;
      try {
        work_(index);
      } catch (...) {
        thrown = std::current_exception();
      }
      const MutexLock lock(mutex_);
      if (!exception_) exception_ = std::move(thrown);
      thrown = nullptr;
      if (++finished_ == count_) changed_.notify_all();
    }
  }

  void AwaitEnd(Executor& executor) {
    const MutexLock lock(mutex_);
    while (finished_ < count_) executor.Wait(mutex_, changed_);
    if (exception_) std::rethrow_exception(std::exchange(exception_, nullptr));
  }

 private:
  const size_t count_;
  const absl::FunctionRef<void(size_t)> work_;
  std::atomic<size_t> next_ = 0;
  Mutex mutex_;
  std::condition_variable changed_;
  size_t finished_ TM_GUARDED_BY(mutex_) = 0;
  std::exception_ptr exception_ TM_GUARDED_BY(mutex_);  // The first.
};

}  // namespace

void Executor::ForEach(Lane lane, size_t count, absl::FunctionRef<void(size_t)> work) {
  if (count == 1) work(0);
  if (count <= 1) return;
  const auto loop = std::make_shared<SharedLoop>(count, work);
  for (size_t i = 1; i < std::min(count, Width(lane)); ++i)
    TryPost(lane, [loop] { loop->Drain(); });
  loop->Drain();
  loop->AwaitEnd(*this);
}

std::shared_ptr<Executor> NewThreadExecutor(size_t threads) {
  auto executor = std::make_shared<ThreadExecutor>(threads);
  return executor->Start() ? executor : nullptr;
}

}  // namespace tidemark::internal
