// Runs commits, and the calls that must not overlap with one, in the order they were made.
// Thread-safe.
#pragma once

#include <deque>
#include <functional>

#include "engine/core.h"

namespace tidemark::internal {

class Sequencer {
 public:
  explicit Sequencer(Core& core) : core_(core) {}

  // Each takes its place in line under `lock`, on the core's mutex, which is released afterwards.
  // This one then waits for its turn, and runs `work` on the caller's thread.
  absl::Status Run(std::unique_lock<std::mutex> lock, absl::FunctionRef<absl::Status()> work);
  // This one runs it in the background.
  void Start(std::unique_lock<std::mutex> lock, Task work);

 private:
  // With the mutex held, when the head of the line has changed.
  void Advance();

  Core& core_;
  std::deque<Task> line_;  // Empty for a caller who waits.
  uint64_t finished_ = 0;
};

}  // namespace tidemark::internal
