// What the library must know of the process that hosts it. All of this is thread-safe, and works
// from before main until after the last static destructor.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include "absl/status/status.h"

namespace tidemark::internal {

// The process in which this was made. A forked child has a copy of its parent's memory and shares
// its files, but has none of its threads: it must neither use nor destroy what the parent made.
class Birthplace {
 public:
  Birthplace();

  bool is_here() const { return forks_ == forks_so_far.load(std::memory_order_relaxed); }
  // FAILED_PRECONDITION in a child.
  absl::Status Check() const { return is_here() ? absl::OkStatus() : ForkedError(); }

 private:
  friend struct ForkHandlers;
  static absl::Status ForkedError();

  static inline constinit std::atomic<uint32_t> forks_so_far = 0;  // Raised in each child.
  uint32_t forks_;
};

// Takes ownership, but destroys the object only in this process.
template <typename T>
std::shared_ptr<T> ShareInProcess(T* object) {
  return {object, [birthplace = Birthplace()](T* owned) {
            if (birthplace.is_here()) delete owned;
          }};
}

// While this lives, no new descriptor is 0, 1 or 2, where the host would print into it. Those of
// them that are closed are held by a descriptor that can be neither read nor written.
class StandardDescriptorsGuard {
 public:
  StandardDescriptorsGuard();
  StandardDescriptorsGuard(const StandardDescriptorsGuard&) = delete;
  StandardDescriptorsGuard& operator=(const StandardDescriptorsGuard&) = delete;
  ~StandardDescriptorsGuard();
};

// While this lives, a forked child closes `descriptor` at once, and so holds no lock through it.
class ClosedInChildren {
 public:
  explicit ClosedInChildren(int descriptor);
  ClosedInChildren(const ClosedInChildren&) = delete;
  ClosedInChildren& operator=(const ClosedInChildren&) = delete;
  ~ClosedInChildren();

 private:
  friend struct ForkHandlers;
  const int descriptor_;
  ClosedInChildren* next_ = nullptr;
};

enum class Priority : uint8_t {
  kUsual,  // That of the process's first thread. Without privileges, it is never above the
           // starter's.
  kLow,    // Where it shares a processor with a usual thread, it gets a quarter of the time.
};

// A thread that takes none of the host's signals, and may run on all processors that the process
// had when the library was loaded. `name` has static storage, and at most 15 bytes.
std::thread StartThread(const char* name, std::function<void()> body,
                        Priority priority = Priority::kUsual);

// How many of those processors the process can keep busy within its cgroups' quotas. At least 1.
// The paths of /proc and /sys are taken to lie under `root`.
unsigned UsableCores(const std::string& root = "");

}  // namespace tidemark::internal
