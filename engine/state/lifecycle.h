// Whether a store still takes calls, and whether it still writes. Thread-safe.
//
// A store that is closing, closed or stopped stays so.
#pragma once

#include <atomic>

#include "base/mutex.h"
#include "base/process.h"
#include "base/status.h"

namespace tidemark::internal {

class Lifecycle {
 public:
  explicit Lifecycle(bool is_read_only)
      : is_read_only_(is_read_only), refuses_writes_(is_read_only) {}

  const Birthplace& birthplace() const { return birthplace_; }
  bool is_open() const { return !closed_.load(std::memory_order_relaxed) && birthplace_.is_here(); }
  bool refuses_writes() const { return refuses_writes_.load(std::memory_order_relaxed); }
  bool closed() const { return closed_; }

  static absl::Status ClosedError() { return FailedPrecondition("the store is closed"); }
  // For reads: FAILED_PRECONDITION once it is closed, or in a forked child.
  absl::Status CheckOpen() const {
    TM_RETURN_IF_ERROR(birthplace_.Check());
    return closed_.load(std::memory_order_relaxed) ? ClosedError() : absl::OkStatus();
  }
  // For new writes: it is not closing, read-only or stopped.
  absl::Status CheckWritable() const;
  // For writes that were taken on earlier: it has neither stopped nor given up.
  absl::Status CheckRunning() const;
  absl::Status stopped() const;  // UNKNOWN or ABORTED, if it has.
  bool is_closing() const;       // Or closed.

  bool Stop(const absl::Status& status);  // False if it had stopped before.
  void BeginClosing();
  void Close();
  // Storage has been out of reach for a whole deadline. A store that is closing gives up.
  void NoteOutage(const absl::Status& status);

 private:
  const Birthplace birthplace_;
  const bool is_read_only_;
  // These two follow from the rest, and spare each row the mutex.
  std::atomic<bool> refuses_writes_;
  std::atomic<bool> closed_ = false;

  mutable Mutex mutex_;
  bool is_closing_ TM_GUARDED_BY(mutex_) = false;  // Or closed.
  absl::Status stopped_ TM_GUARDED_BY(mutex_);
  absl::Status given_up_ TM_GUARDED_BY(mutex_);
};

}  // namespace tidemark::internal
