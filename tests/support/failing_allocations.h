// Makes allocations fail on demand, in a program that routes them through AllocationFails.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace tidemark::test {

// Says whether allocations on this thread are the store's, until it is destroyed. They are not
// unless someone says so. A fiber keeps its own answer.
class AllocationScope {
 public:
  explicit AllocationScope(bool may_fail) : before_(std::exchange(Current(), may_fail)) {}
  AllocationScope(const AllocationScope&) = delete;
  AllocationScope& operator=(const AllocationScope&) = delete;
  ~AllocationScope() { Current() = before_; }

  static bool& Current() {
    thread_local constinit bool may_fail = false;
    return may_fail;
  }

 private:
  const bool before_;
};

struct AllocationFaults {
  // Allocations `first` to `last` of the store's fail, counted from 1.
  void Arm(uint64_t first_to_fail, uint64_t last_to_fail) {
    count = 0;
    first = first_to_fail;
    last = last_to_fail;
  }
  void Heal() { first = UINT64_MAX; }
  bool has_struck() const { return count >= first; }

  std::atomic<uint64_t> count = 0;
  std::atomic<uint64_t> first = UINT64_MAX;
  std::atomic<uint64_t> last = 0;
};
inline constinit AllocationFaults allocation_faults;

}  // namespace tidemark::test
