// Memory, caches and threads. Any number of stores can share one runtime.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace tidemark {

namespace internal {
struct Access;
class Resources;
}  // namespace internal

inline constexpr size_t kMinMemoryBytes = size_t{8} << 20;

struct RuntimeOptions {
  // Buffers, caches, indexes, filters and prefetch together. At least kMinMemoryBytes.
  size_t memory_bytes = size_t{256} << 20;
  // For flushes, and as many for merges. 0: by the cores and the cgroup's CPU quota, up to 8.
  unsigned background_threads = 0;
  // If not empty, stores on S3 keep copies of their files here, also across restarts. It changes
  // where bytes are read, never an answer. One runtime at a time uses a folder.
  std::string cache_directory = {};
  uint64_t cache_bytes = uint64_t{8} << 30;
};

// Thread-safe. Stores and their handles keep it alive.
class Runtime {
 public:
  static absl::StatusOr<std::shared_ptr<Runtime>> Create(const RuntimeOptions& options = {});
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

 private:
  friend struct internal::Access;
  explicit Runtime(std::unique_ptr<internal::Resources> resources);

  std::unique_ptr<internal::Resources> resources_;
};

}  // namespace tidemark
