// Where a writer's scans have found only dead rows, so that later ones need not walk over them
// again. A put splits the range that it falls in. Thread-safe, since an iterator may leave its
// writer's thread.
//
// Invariant: no key of a range has been alive since the scan of its `stamp` began. So it holds for
// that scan and later ones, and what a scan found is cut by the puts made since it began.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/hash_table.h"
#include "base/keys.h"
#include "base/memory_budget.h"
#include "base/mutex.h"
#include "tidemark/key.h"
#include "tidemark/types.h"

namespace tidemark::internal {

// Keys from `begin` up to `end`, or to the end of the vnode.
struct EmptyRange {
  Key begin;
  std::optional<Key> end;
};

// What a scan has passed over in one go: all of `keys`, with so many rows from `first` to `last`.
struct DeadStretch {
  KeyRange keys;
  std::string_view first;
  std::string_view last;
  uint64_t rows;
};

class EmptyRanges : public std::enable_shared_from_this<EmptyRanges> {
 public:
  // One scan's access.
  class Visit {
   public:
    Visit(Visit&& other) noexcept = default;
    Visit& operator=(Visit&& other) = delete;
    ~Visit() {
      if (owner_) owner_->visits_.fetch_sub(1, std::memory_order_release);
    }

    // The range of at least `least_rows` that goes on from `edge`: in reverse that is exclusive,
    // and may be the end of the vnode.
    bool Find(Vnode vnode, std::optional<std::string_view> edge, bool reverse, uint64_t least_rows,
              EmptyRange& out) const;
    void Record(Vnode vnode, const DeadStretch& stretch) const noexcept;

   private:
    friend class EmptyRanges;
    Visit(std::shared_ptr<EmptyRanges> owner, uint64_t stamp, uint64_t puts)
        : owner_(std::move(owner)), stamp_(stamp), puts_(puts) {}

    std::shared_ptr<EmptyRanges> owner_;
    uint64_t stamp_;
    uint64_t puts_;
  };

  explicit EmptyRanges(MemoryBudget& budget)
      : budget_(budget), charge_(budget, MemoryUse::kEmptyRanges) {}

  // These three are called on the writer's thread.
  Visit Begin() {
    visits_.fetch_add(1, std::memory_order_relaxed);
    return {shared_from_this(), ++scans_, puts_.load(std::memory_order_relaxed)};
  }
  void NotePut(Vnode vnode, std::string_view key) noexcept {
    if (visits_.load(std::memory_order_acquire) > 0 ||
        (has_ranges_.load(std::memory_order_relaxed) &&
         KeyHead(key) <= highest_head_.load(std::memory_order_relaxed)))
      NotePutAfterScans(vnode, key);
  }
  void Clear() noexcept;  // Deletes have been taken back, so open scans record nothing either.

 private:
  static constexpr uint64_t kRowsWorthARange = 4;
  static constexpr size_t kLoggedPuts = 128;

  struct Range {
    std::optional<std::string> end;
    std::string first_dead;
    std::string last_dead;
    uint64_t rows;  // An estimate.
    uint64_t stamp;
    size_t bytes;
  };
  using Ranges = std::map<std::string, Range, std::less<>>;  // By begin. None touches another.

  void NotePutAfterScans(Vnode vnode, std::string_view key) noexcept;
  void Join(Vnode vnode, const DeadStretch& stretch, uint64_t stamp) TM_REQUIRES(mutex_);
  void Split(Vnode vnode, std::string_view key) TM_REQUIRES(mutex_);
  void Insert(Ranges& ranges, std::string_view begin, Range range) TM_REQUIRES(mutex_);
  Ranges::iterator Erase(Ranges& ranges, Ranges::iterator range) TM_REQUIRES(mutex_);
  void KeepToShare() TM_REQUIRES(mutex_);
  void Forget() noexcept TM_REQUIRES(mutex_);

  const MemoryBudget& budget_;
  uint64_t scans_ = 0;
  std::atomic<uint64_t> puts_ = 0;  // Those that were logged.
  std::atomic<size_t> visits_ = 0;
  std::atomic<bool> has_ranges_ = false;
  std::atomic<uint64_t> highest_head_ = 0;  // Of the ranges' ends. A queue's puts lie above.

  Mutex mutex_;
  HashMap<Vnode, Ranges> vnodes_ TM_GUARDED_BY(mutex_);
  // The last puts that were made while a scan was open, as a ring.
  std::vector<std::pair<Vnode, std::string>> log_ TM_GUARDED_BY(mutex_);
  uint64_t stale_through_ TM_GUARDED_BY(mutex_) = 0;  // Scans up to this one record nothing.
  MemoryCharge charge_ TM_GUARDED_BY(mutex_);
};

}  // namespace tidemark::internal
