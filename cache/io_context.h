#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/clock.h"
#include "base/counters.h"
#include "base/executor.h"
#include "base/memory_budget.h"
#include "base/tuning.h"
#include "cache/block_cache.h"
#include "cache/disk_cache.h"
#include "storage/storage.h"

namespace tidemark::internal {

// What reading and writing one store's SSTs takes. Fetches in flight share it, and so may outlive
// the store. The references are to a runtime, which ends its threads before it ends any of them.
struct IoContext {
  MemoryBudget& budget;
  BlockCache& cache;
  std::shared_ptr<Executor> executor;
  Clock& clock;
  const Tuning& tuning;
  std::shared_ptr<Storage> storage;
  // If set: the error for a missing file that another process collected, which is no loss. OK if
  // none did.
  std::function<absl::Status(std::string_view name)> check_collected = {};
  // If set: called, on a reader's thread, when a table's depth has cost enough for a look at
  // merging.
  std::function<void()> on_costly_depth = {};
  DiskCache* copies = nullptr;  // Of remote files.
  Counters counters = {};

  Stats& stats() { return counters.Local(); }
  // Read when a file is opened. A small budget could not keep many partitions.
  uint64_t tail_bytes() const {
    return std::min(tuning.tail_read_bytes, budget.shares().file_tail);
  }
  const PrefetchSizes& prefetch_sizes() const {
    return storage->habits().prefetches_widely ? tuning.remote_prefetch : tuning.local_prefetch;
  }
};

}  // namespace tidemark::internal
