// Keeps the write buffers of all stores of a runtime within their share of its memory.
//
// Past half the budget it frees flushed rows, and then has the largest buffers written out, whoever
// owns them. Past five eighths, writes wait for that. Thread-safe.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/status/status.h"
#include "base/counters.h"
#include "base/executor.h"
#include "base/memory_budget.h"

namespace tidemark::internal {

// How the writing out of one store's buffers is going.
struct Drain {
  std::atomic<size_t> bytes = 0;  // On their way to files.
  std::atomic<uint64_t> failures = 0;
  std::atomic<bool> is_failing = false;  // The last try failed.
};

// One store's buffers.
class BufferOwner {
 public:
  struct Drainable {
    size_t bytes;
    std::function<void()> start;  // Has them written out in the background.
  };

  virtual ~BufferOwner() = default;
  // Frees rows that are in files too. Returns how many bytes it did free.
  virtual size_t ReleaseFlushed(size_t bytes) = 0;
  // Those whose last try failed are listed only if `is_urgent`.
  virtual void ListDrainable(bool is_urgent, std::vector<Drainable>& out) = 0;
  virtual const Drain& drain() const = 0;
  // Why it takes no more writes; or its last failure, if it has had more than `failures_before`.
  virtual absl::Status Trouble(uint64_t failures_before) = 0;
};

class WritePool {
 public:
  // While it lives, so many bytes are on their way to files.
  class Ticket {
   public:
    Ticket(WritePool& pool, std::shared_ptr<Drain> drain, size_t bytes);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

   private:
    WritePool& pool_;
    const std::shared_ptr<Drain> drain_;
    const size_t bytes_;
  };

  WritePool(MemoryBudget& budget, Executor& executor, Clock& clock);

  void Add(BufferOwner& owner);
  void Remove(BufferOwner& owner);  // Once it returns, the pool calls the owner no more.

  // Before `owner` takes more memory. It may wait for I/O, so the caller holds no lock. If readers
  // pin so much that nothing can be freed, it lets the budget be exceeded.
  absl::Status MakeRoom(BufferOwner& owner, Counters& counters);
  // The cache is short of memory. If nothing was written since the last call, it gets the buffers'.
  void YieldToReads();
  // Makes waiting writers look again at their store's Trouble.
  void Wake();

 private:
  size_t used() const { return budget_.used(MemoryUse::kWriteBuffer); }
  // What files take in memory cannot be given back, so the shares are of the rest.
  size_t shared_out() const {
    return budget_.limit() - std::min(budget_.used(MemoryUse::kOpenFiles), budget_.limit() / 2);
  }
  size_t soft_limit() const { return shared_out() / 2; }
  size_t hard_limit() const { return shared_out() / 8 * 5; }
  // Returns how many bytes are worth waiting for. A store whose storage is failing is tried again,
  // and waited for, only if it is the one that has `stalled`: the others go on without it.
  size_t Relieve(size_t target, const BufferOwner* stalled = nullptr);

  MemoryBudget& budget_;
  Executor& executor_;
  Clock& clock_;

  std::atomic<bool> is_growing_ = false;
  std::atomic<size_t> draining_ = 0;
  std::atomic<size_t> stuck_at_ = 0;  // What was in use when relief last found too little to do.

  std::mutex owners_mutex_;  // Taken before any store's or writer's.
  std::vector<BufferOwner*> owners_;

  std::mutex progress_mutex_;  // Taken after those.
  std::condition_variable progressed_;
  uint64_t progress_ = 0;
};

}  // namespace tidemark::internal
