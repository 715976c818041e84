#include "base/executor.h"

#include <algorithm>
#include <array>
#include <exception>
#include <map>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/process.h"

namespace tidemark::internal {
namespace {

class ThreadPool {
 public:
  ThreadPool(const char* name, size_t width) : name_(name), width_(width) {}

  size_t width() const { return width_; }

  bool StartFirstThread() {
    const std::lock_guard lock(mutex_);
    return AddThread();
  }

  void Post(Duration delay, Task task) {
    const std::lock_guard lock(mutex_);
    if (stopping_) return;
    queue_.emplace(std::chrono::steady_clock::now() + delay, std::move(task));
    // If it cannot be had, the threads that exist take the task.
    if (queue_.size() > idle_ && threads_.size() < width_) AddThread();
    wake_.notify_one();
  }

  void Shutdown() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    const auto dropped = std::exchange(queue_, {});
    lock.unlock();
    wake_.notify_all();
    for (std::thread& thread : std::exchange(threads_, {})) thread.join();
  }

 private:
  bool AddThread() {
    return Attempt([this] {
      threads_.reserve(width_);
      threads_.push_back(StartThread(name_, [this] { Work(); }));
    });
  }

  void Work() {
    std::unique_lock lock(mutex_);
    while (!stopping_) {
      if (!queue_.empty() && queue_.begin()->first <= std::chrono::steady_clock::now()) {
        Task task = std::move(queue_.extract(queue_.begin()).mapped());
        lock.unlock();
        Attempt(task);
        task = nullptr;
        lock.lock();
        continue;
      }
      ++idle_;
      if (queue_.empty()) {
        wake_.wait(lock);
      } else {
        const auto due = queue_.begin()->first;
        wake_.wait_until(lock, due);
      }
      --idle_;
    }
  }

  const char* const name_;
  const size_t width_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::multimap<std::chrono::steady_clock::time_point, Task> queue_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool stopping_ = false;
};

class ThreadExecutor final : public Executor {
 public:
  explicit ThreadExecutor(size_t threads)
      : pools_{ThreadPool("tidemark-flush", threads), ThreadPool("tidemark-merge", threads),
               ThreadPool("tidemark-read", kReadThreads)} {}
  ~ThreadExecutor() override { Shutdown(); }

  bool Start() { return std::ranges::all_of(pools_, &ThreadPool::StartFirstThread); }
  void Post(Lane lane, Task task) override { PostAfter({}, lane, std::move(task)); }
  void PostAfter(Duration delay, Lane lane, Task task) override {
    pools_[static_cast<size_t>(lane)].Post(delay, std::move(task));
  }
  size_t Width(Lane lane) const override { return pools_[static_cast<size_t>(lane)].width(); }
  void Wait(std::unique_lock<std::mutex>& lock, std::condition_variable& changed) override {
    changed.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions): callers loop.
  }
  void Shutdown() override {
    for (ThreadPool& pool : pools_) pool.Shutdown();
  }

 private:
  // They sleep in storage calls, so their number follows requests in flight, not cores.
  static constexpr size_t kReadThreads = 64;

  std::array<ThreadPool, 3> pools_;
};

// Outlives ForEach in helpers that start late. Those find nothing left, and never touch `work`.
struct SharedLoop {
  SharedLoop(size_t total, absl::FunctionRef<void(size_t)> body) : count(total), work(body) {}

  void Drain() {
    std::unique_lock lock(mutex);
    while (next < count) {
      const size_t index = next++;
      lock.unlock();
      std::exception_ptr thrown;
      try {
        work(index);
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      if (!exception) exception = std::move(thrown);
      thrown = nullptr;
      if (++finished == count) changed.notify_all();
    }
  }

  const size_t count;
  const absl::FunctionRef<void(size_t)> work;
  std::mutex mutex;
  std::condition_variable changed;
  size_t next = 0;
  size_t finished = 0;
  std::exception_ptr exception;  // The first.
};

}  // namespace

void Executor::ForEach(Lane lane, size_t count, absl::FunctionRef<void(size_t)> work) {
  if (count == 1) work(0);
  if (count <= 1) return;
  const auto loop = std::make_shared<SharedLoop>(count, work);
  for (size_t i = 1; i < std::min(count, Width(lane)); ++i)
    TryPost(lane, [loop] { loop->Drain(); });
  loop->Drain();
  std::unique_lock lock(loop->mutex);
  WaitUntil(lock, loop->changed, [&] { return loop->finished == count; });
  if (loop->exception) std::rethrow_exception(std::exchange(loop->exception, nullptr));
}

std::shared_ptr<Executor> NewThreadExecutor(size_t threads) {
  auto executor = std::make_shared<ThreadExecutor>(threads);
  return executor->Start() ? executor : nullptr;
}

}  // namespace tidemark::internal
