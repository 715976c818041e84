// The live counters behind Stats.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/clock.h"
#include "tidemark/stats.h"

namespace tidemark::internal {

inline void Count(uint64_t& counter, uint64_t amount = 1) {
  std::atomic_ref(counter).fetch_add(amount, std::memory_order_relaxed);
}

void Observe(Histogram& histogram, Duration latency);

// Adds every counter of `part`, which others may be changing, to `sum`.
void AddCounters(Stats& part, Stats& sum);

// Thread-safe. Threads count in different copies, so they seldom share a cache line.
class Counters {
 public:
  // Change its fields with Count and Observe.
  Stats& Local() {
    static std::atomic<size_t> threads = 0;
    thread_local size_t stripe = kStripes;
    if (stripe == kStripes) [[unlikely]] {
      stripe = threads.fetch_add(1, std::memory_order_relaxed) % kStripes;
    }
    return stripes_[stripe].stats;
  }

  Stats Sum() {
    Stats sum;
    for (Stripe& stripe : stripes_) AddCounters(stripe.stats, sum);
    sum.cache.reads = sum.cache.range_hits + sum.cache.file_block_hits + sum.cache.misses;
    return sum;
  }

 private:
  static constexpr size_t kStripes = 8;
  struct alignas(64) Stripe {
    Stats stats;
  };

  std::array<Stripe, kStripes> stripes_;
};

}  // namespace tidemark::internal
