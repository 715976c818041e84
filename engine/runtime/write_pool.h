// Keeps the write buffers of all stores of a runtime within their share of its memory. Thread-safe.
//
// Past the soft share it frees flushed rows, and then has the largest buffers written out, whoever
// owns them. Past the hard share a store's writes wait, but only for its own buffers, and only if
// it holds more than it is assured of: another's storage may hang. The pool calls stores with none
// of its locks held, and each does the writing in a task of its own.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "base/counters.h"
#include "base/executor.h"
#include "base/memory_budget.h"

namespace tidemark::internal {

// How the writing out of one store's buffers is going. Thread-safe.
class Drain {
 public:
  size_t bytes() const { return bytes_; }          // On their way to files.
  bool is_failing() const { return is_failing_; }  // The last try failed.
  uint64_t failures() const;
  absl::Status FailureAfter(uint64_t failures) const;  // The last, if there have been more.
  void NoteOutcome(const absl::Status& status);

 private:
  friend class WritePool;

  std::atomic<size_t> bytes_ = 0;
  std::atomic<bool> is_failing_ = false;
  mutable Mutex mutex_;
  uint64_t failures_ TM_GUARDED_BY(mutex_) = 0;
  absl::Status last_failure_ TM_GUARDED_BY(mutex_);
};

struct Drainable {
  size_t bytes;
  std::function<void()> start;  // Has them written out in the background.
};

// One store's buffers. No call waits.
class BufferOwner {
 public:
  virtual ~BufferOwner() = default;
  virtual void ReleaseFlushed(size_t bytes) = 0;  // Frees rows that are in files too.
  // Those whose last try failed are listed only if `is_urgent`.
  virtual void ListDrainable(bool is_urgent, std::vector<Drainable>& out) = 0;
  virtual const Drain& drain() const = 0;
  virtual absl::Status CheckWritable() const = 0;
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

  WritePool(MemoryBudget& budget, Executor& executor, Clock& clock)
      : budget_(budget), executor_(executor), clock_(clock) {}

  void Add(BufferOwner& owner);
  void Remove(BufferOwner& owner);  // Once it returns, the pool calls the owner no more.

  // Before `owner` takes more memory. It may wait for I/O, so the caller holds no lock. If readers
  // pin so much that nothing can be freed, it lets the budget be exceeded.
  absl::Status MakeRoom(BufferOwner& owner, Counters& counters);
  // The cache is short of memory. If nothing was written since the last call, it gets the buffers'.
  void YieldToReads();
  // Makes waiting writers look again at whether their store takes writes.
  void Wake();

 private:
  struct Member {
    BufferOwner* owner;
    size_t visitors = 0;
    bool is_leaving = false;
  };
  class Visit;

  size_t used() const { return budget_.used(MemoryUse::kWriteBuffer); }
  size_t open_files() const {
    return budget_.used(MemoryUse::kOpenFiles) + budget_.used(MemoryUse::kVersions) +
           budget_.used(MemoryUse::kAllocator);
  }
  size_t lent() const {
    return budget_.shares().LentToBuffers(budget_.used(MemoryUse::kBlocks) +
                                          budget_.used(MemoryUse::kPrefetch) +
                                          budget_.used(MemoryUse::kCompaction));
  }
  size_t soft_limit() const { return budget_.shares().SoftBuffers(open_files()) + lent(); }
  size_t hard_limit() const { return budget_.shares().HardBuffers(open_files()) + lent(); }
  uint64_t Progress();
  // A store whose storage is failing is tried again only if it is the one that has `stalled`.
  void Relieve(size_t target, const BufferOwner* stalled = nullptr);
  // Whether the store holds more than it is assured of. If so, some of that is on its way out.
  bool MakeOwnWay(BufferOwner& owner);
  bool AwaitProgress(uint64_t seen, const Drain& drain);  // False if there can be none.

  MemoryBudget& budget_;
  Executor& executor_;
  Clock& clock_;
  std::atomic<bool> is_growing_ = false;
  std::atomic<size_t> draining_ = 0;
  std::atomic<size_t> stuck_at_ = 0;  // What was in use when relief last found too little to do.

  Mutex mutex_;
  std::condition_variable changed_;
  std::list<Member> members_ TM_GUARDED_BY(mutex_);
  uint64_t progress_ TM_GUARDED_BY(mutex_) = 0;
};

}  // namespace tidemark::internal
