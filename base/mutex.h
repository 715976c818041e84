// Locks that clang's thread-safety analysis checks. docs/architecture.md gives their order.
#pragma once

#include <condition_variable>
#include <mutex>

#include "absl/base/thread_annotations.h"

#define TM_GUARDED_BY ABSL_GUARDED_BY
#define TM_REQUIRES ABSL_EXCLUSIVE_LOCKS_REQUIRED

// After Abseil's annotation for it, the analysis does not see a guard take the mutex back.
#ifdef __clang__
#define TM_RELEASES(mutex) __attribute__((release_capability(mutex)))
#else
#define TM_RELEASES(mutex)
#endif

namespace tidemark::internal {

class ABSL_LOCKABLE Mutex {
 public:
  // For where no scope can hold a guard.
  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() { mutex_.lock(); }
  void Unlock() ABSL_UNLOCK_FUNCTION() { mutex_.unlock(); }
  bool TryLock() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) { return mutex_.try_lock(); }

  // Tells the analysis, in a lambda that runs within its maker's lock.
  void AssumeHeld() const ABSL_ASSERT_EXCLUSIVE_LOCK() {}

  // For executors. All others wait through Executor::Wait.
  template <typename Call>
  void Lend(Call wait) TM_REQUIRES(this) {
    std::unique_lock lock(mutex_, std::adopt_lock);
    wait(lock);
    lock.release();
  }

 private:
  std::mutex mutex_;
};

class ABSL_SCOPED_LOCKABLE MutexLock {
 public:
  explicit MutexLock(Mutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex) : mutex_(mutex) {
    mutex.Lock();
  }
  // After TryLock.
  MutexLock(Mutex& mutex, std::adopt_lock_t /*held*/) TM_REQUIRES(mutex) : mutex_(mutex) {}
  MutexLock(const MutexLock&) = delete;
  MutexLock& operator=(const MutexLock&) = delete;
  ~MutexLock() ABSL_UNLOCK_FUNCTION() { mutex_.Unlock(); }

 private:
  Mutex& mutex_;
};

// Lets go of a held mutex for a scope.
class ABSL_SCOPED_LOCKABLE MutexUnlock {
 public:
  explicit MutexUnlock(Mutex& mutex) TM_RELEASES(mutex) : mutex_(mutex) { mutex.Unlock(); }
  MutexUnlock(const MutexUnlock&) = delete;
  MutexUnlock& operator=(const MutexUnlock&) = delete;
  ~MutexUnlock() ABSL_UNLOCK_FUNCTION() { mutex_.Lock(); }

 private:
  Mutex& mutex_;
};

}  // namespace tidemark::internal
