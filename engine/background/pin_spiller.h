// Frees the write buffers that only snapshots still hold. A flush keeps no version for them, so
// their rows go to files of their own, which no version names. Thread-safe.
#pragma once

#include <atomic>
#include <vector>

#include "engine/state/store_parts.h"

namespace tidemark::internal {

class PinSpiller {
 public:
  explicit PinSpiller(StoreParts store) : store_(store) {}

  void ListDrainable(bool is_urgent, std::vector<Drainable>& out);

 private:
  void Start(size_t bytes);
  absl::Status Spill();

  const StoreParts store_;
  std::atomic<bool> is_posted_ = false;
  Mutex mutex_;
  FailedIn failed_ TM_GUARDED_BY(mutex_);
};

}  // namespace tidemark::internal
