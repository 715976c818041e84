// Runs commits, and the calls that must not overlap with one, in the order they were made.
// Thread-safe.
#pragma once

#include <functional>
#include <list>

#include "engine/core.h"

namespace tidemark::internal {

class Sequencer {
 public:
  explicit Sequencer(Core& core) : core_(core) {}

  // Work for the background, with its place in line made beforehand. It does not throw.
  struct Queued {
    Task work;
    uint64_t place = 0;
  };

  // Each takes its place in line under `lock`, on the core's mutex, which is released afterwards.
  // This one then waits for its turn, and runs `work` on the caller's thread.
  absl::Status Run(std::unique_lock<std::mutex> lock,
                   absl::FunctionRef<absl::Status()> work) noexcept;
  // This one runs the one element of `work` in the background.
  void Start(std::unique_lock<std::mutex> lock, std::list<Queued> work) noexcept;

 private:
  // With the mutex held, when the head of the line has changed.
  void Advance(std::unique_lock<std::mutex>& lock);
  void RunHead(std::unique_lock<std::mutex>& lock);

  Core& core_;
  std::list<Queued> queued_;
  uint64_t asked_ = 0;
  uint64_t finished_ = 0;
};

}  // namespace tidemark::internal
