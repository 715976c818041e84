// One limit on the memory of a runtime, and who holds how much of it.
//
// A charge never fails. The block cache takes whatever the others leave, and gives it back as they
// grow; the others keep to shares of their own. Thread-safe.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>

#include "base/block_heap.h"
#include "base/shares.h"

namespace tidemark::internal {

enum class MemoryUse : uint8_t {
  kWriteBuffer,
  kBlocks,
  kOpenFiles,
  kPrefetch,
  kCompaction,
  kEmptyRanges,
  kVersions,  // Retained commits, the states that snapshots pin, and writers themselves.
  kAllocator  // What it is taken to have kept of files' entries that are gone.
};

class MemoryBudget {
 public:
  explicit MemoryBudget(size_t limit) : shares_{limit}, heap_(shares_.heap) {}

  BlockHeap& heap() { return heap_; }

  const Shares& shares() const { return shares_; }
  size_t limit() const { return shares_.limit; }
  size_t used(MemoryUse use) const {
    return used_[static_cast<size_t>(use)].load(std::memory_order_relaxed);
  }
  size_t used() const {
    size_t sum = 0;
    for (const auto& part : used_) sum += part.load(std::memory_order_relaxed);
    return sum;
  }
  size_t usable() const { return shares_.usable; }
  bool exceeded() const { return used() > usable(); }

  bool has_too_many_files() const { return used(MemoryUse::kOpenFiles) > shares_.open_files; }

  // `reclaim` is called, on the charging thread, after a charge that exceeds the limit. It does not
  // throw.
  void SetReclaimer(std::function<void()> reclaim) { reclaim_ = std::move(reclaim); }

  void Charge(MemoryUse use, size_t bytes) {
    used_[static_cast<size_t>(use)].fetch_add(bytes, std::memory_order_relaxed);
    const bool has_stepped = use == MemoryUse::kOpenFiles && FollowOpenFiles();
    if (reclaim_ && exceeded()) reclaim_();
    if (has_stepped) heap_.ReturnFreePages();
  }
  void Release(MemoryUse use, size_t bytes) {
    used_[static_cast<size_t>(use)].fetch_sub(bytes, std::memory_order_relaxed);
    if (use == MemoryUse::kOpenFiles && FollowOpenFiles()) heap_.ReturnFreePages();
  }

 private:
  // Entries lie outside the heap, and several threads make them in turn, each of which keeps the
  // pages. Gives whether they are many and have moved by a large step: then the heap must give way.
  bool FollowOpenFiles() {
    const size_t open = used(MemoryUse::kOpenFiles);
    if (open > most_open_files_) most_open_files_ = open;
    const size_t kept = shares_.KeptByAllocator(most_open_files_);
    used_[static_cast<size_t>(MemoryUse::kAllocator)] = kept - std::min(open, kept);
    const size_t step = std::max(shares_.limit / 16, kMiB);
    if (kept == 0 || std::max<size_t>(open, last_step_) - std::min<size_t>(open, last_step_) < step)
      return false;
    last_step_ = open;
    return true;
  }

  const Shares shares_;
  std::atomic<size_t> most_open_files_ = 0;
  std::atomic<size_t> last_step_ = 0;
  std::array<std::atomic<size_t>, 8> used_{};
  std::function<void()> reclaim_;
  BlockHeap heap_;
};

// Bytes that count against a budget for as long as this lives.
class MemoryCharge {
 public:
  MemoryCharge(MemoryBudget& budget, MemoryUse use, size_t bytes = 0) : budget_(budget), use_(use) {
    Set(bytes);
  }
  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;
  ~MemoryCharge() { Set(0); }

  size_t bytes() const { return bytes_; }
  void Add(size_t bytes) { Set(bytes_ + bytes); }
  void Set(size_t bytes) {
    if (bytes > bytes_) budget_.Charge(use_, bytes - bytes_);
    if (bytes < bytes_) budget_.Release(use_, bytes_ - bytes);
    bytes_ = bytes;
  }

 private:
  MemoryBudget& budget_;
  const MemoryUse use_;
  size_t bytes_ = 0;
};

}  // namespace tidemark::internal
