// Syncs a file in the background while it is still being written.
//
// Write-back only hands bytes to the disk's own cache, and emptying that can take as long as making
// the bytes did. This lets the two overlap, so the last sync finds little left. For one thread at a
// time.
#pragma once

#include <memory>

#include "base/executor.h"
#include "storage/storage.h"

namespace tidemark::internal {

class EarlySync {
 public:
  // Borrows both.
  EarlySync(Executor& executor, WritableFile& file) : executor_(executor), file_(file) {}
  EarlySync(const EarlySync&) = delete;
  EarlySync& operator=(const EarlySync&) = delete;
  ~EarlySync() { Stop().IgnoreError(); }

  // Does nothing while the last one is under way.
  void Start();
  // Waits for a sync that is running, and gives the first failure of any.
  absl::Status Stop();

 private:
  struct Shared;

  Executor& executor_;
  WritableFile& file_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace tidemark::internal
