// What a table's depth has cost its readers lately, in the bytes that a merge could have rewritten
// in that time. Once it is as much as a merge would take, the merge is worth doing. Thread-safe.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "base/tuning.h"

namespace tidemark::internal {

class DepthCost {
 public:
  static constexpr uint64_t kPerFilterProbe = 24;
  static constexpr uint64_t kPerCursor = 256;

  // Calls `on_due` now and then, as the cost mounts up.
  void Add(uint64_t bytes, const std::function<void()>& on_due) {
    // A sample is enough, and keeps threads from sharing this line.
    thread_local uint64_t dice = 0;
    dice = dice * 6364136223846793005 + 1442695040888963407;
    if (dice >> 60 != 0) [[likely]]
      return;
    const uint64_t before = bytes_.fetch_add(16 * bytes, std::memory_order_relaxed);
    if (before / kStep == (before + 16 * bytes) / kStep) return;
    is_due_ = true;
    if (on_due) on_due();
  }

  uint64_t bytes() const { return bytes_ < kStep ? 0 : bytes_.load(); }
  bool TakeDue() { return is_due_.exchange(false); }
  // Each new tier halves it: reads of long ago say little of those to come.
  void Fade() { bytes_ = bytes_ / 2; }
  void Clear() { bytes_ = 0; }

  // The same for dead rows that a snapshot's scan has passed over.
  void AddSkipped(uint64_t rows, const std::function<void()>& on_due) {
    const uint64_t bytes = rows * kPerSkippedRow;
    const uint64_t before = skipped_bytes_.fetch_add(bytes, std::memory_order_relaxed);
    if (before / kSkipStep == (before + bytes) / kSkipStep) return;
    is_due_ = true;
    if (on_due) on_due();
  }
  uint64_t skipped_bytes() const { return skipped_bytes_ < kSkipStep ? 0 : skipped_bytes_.load(); }
  // At least a step. For one thread at a time, like ClearSkipped.
  void SpendSkipped(uint64_t bytes) {
    skipped_bytes_ -= std::min(std::max(bytes, kSkipStep), skipped_bytes_.load());
  }
  void ClearSkipped() { skipped_bytes_ = 0; }

 private:
  static constexpr uint64_t kStep = 4 * kMiB;
  static constexpr uint64_t kSkipStep = 1 * kMiB;
  static constexpr uint64_t kPerSkippedRow = 32;

  std::atomic<uint64_t> skipped_bytes_ = 0;

  std::atomic<uint64_t> bytes_ = 0;
  std::atomic<bool> is_due_ = false;
};

}  // namespace tidemark::internal
