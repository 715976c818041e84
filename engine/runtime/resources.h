// What stands behind a Runtime. Thread-safe.
#pragma once

#include <atomic>
#include <memory>

#include "base/process.h"
#include "cache/io_context.h"
#include "engine/runtime/environment.h"
#include "engine/runtime/lanes.h"
#include "engine/runtime/write_pool.h"
#include "storage/descriptor_cache.h"
#include "tidemark/options.h"

namespace tidemark::internal {

class Resources {
 public:
  // `environment` is filled in.
  Resources(size_t memory_bytes, Environment environment);
  Resources(const Resources&) = delete;
  Resources& operator=(const Resources&) = delete;
  ~Resources();

  const Birthplace& birthplace() const { return birthplace_; }
  const Environment& environment() const { return environment_; }
  const Tuning& tuning() const { return tuning_; }

  Clock& clock() const { return *environment_.clock; }
  Random& random() const { return *environment_.random; }
  const std::shared_ptr<DescriptorCache>& descriptors() const { return descriptors_; }
  // For stores without durability.
  const std::shared_ptr<DescriptorCache>& unsynced_descriptors() const {
    return unsynced_descriptors_;
  }
  MemoryBudget& budget() { return budget_; }
  BlockCache& cache() { return cache_; }
  // Before any store is opened.
  absl::Status UseDiskCache(std::string_view directory, uint64_t bytes);
  DiskCache* disk_cache() { return disk_cache_.get(); }  // Or null.
  WritePool& write_pool() { return write_pool_; }

  // For the SSTs in `storage`, with a place of its own in the lanes. Whoever holds it holds the
  // runtime too, or is one of its tasks.
  std::shared_ptr<IoContext> NewIoContext(std::shared_ptr<Storage> storage);

 private:
  const Birthplace birthplace_;
  const Environment environment_;
  const Tuning tuning_;
  const std::shared_ptr<DescriptorCache> descriptors_;
  const std::shared_ptr<DescriptorCache> unsynced_descriptors_;
  std::unique_ptr<DiskCache> disk_cache_;
  Lanes lanes_;
  const std::shared_ptr<Executor> executor_ = lanes_.NewExecutor();  // For the runtime's own tasks.
  MemoryBudget budget_;
  BlockCache cache_;
  WritePool write_pool_;
};

// The one that `options` name, or else a new one.
absl::StatusOr<std::shared_ptr<Runtime>> RuntimeOf(const Options& options);

}  // namespace tidemark::internal
