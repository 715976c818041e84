#include "engine/runtime/resources.h"

#include <algorithm>
#include <thread>

#include "base/status.h"
#include "base/text.h"
#include "engine/runtime/access.h"
#include "engine/runtime/aside_storage.h"
#include "storage/unsynced_file_system.h"

namespace tidemark {
namespace internal {

Resources::Resources(size_t memory_bytes, Environment environment)
    : environment_(std::move(environment)),
      tuning_(environment_.tuning.value_or(Tuning())),
      descriptors_(
          std::make_shared<DescriptorCache>(environment_.file_system, tuning_.open_descriptors)),
      unsynced_descriptors_(std::make_shared<DescriptorCache>(
          NewUnsyncedFileSystem(environment_.file_system), tuning_.open_descriptors)),
      lanes_(*environment_.executor),
      budget_(memory_bytes),
      cache_(budget_),
      write_pool_(budget_, *executor_, clock()) {
  cache_.OnTurnover(
      [this] { executor_->TryPost(Lane::kFlush, [this] { write_pool_.YieldToReads(); }); });
  budget_.heap().OnGrowth(
      [this] { executor_->TryPost(Lane::kRead, [this] { budget_.heap().PreparePages(); }); });
}

// Tasks use the budget and the cache, so they end first.
Resources::~Resources() { lanes_.Shutdown(); }

absl::Status Resources::UseDiskCache(std::string_view directory, uint64_t bytes) {
  if (directory.find("://") != std::string_view::npos)
    return InvalidArgument("a cache directory is a local folder, not ", Quote(directory));
  if (bytes == 0)
    return InvalidArgument("a disk cache needs more than 0 bytes; for none, give no directory");
  TM_ASSIGN_OR_RETURN(LocalFolder folder, LocalFolder::At(directory, unsynced_descriptors_));
  disk_cache_ = std::make_unique<DiskCache>(std::move(folder), bytes, clock());
  return absl::OkStatus();
}

std::shared_ptr<IoContext> Resources::NewIoContext(std::shared_ptr<Storage> storage) {
  if (environment_.wrap_storage) storage = environment_.wrap_storage(std::move(storage));
  return std::make_shared<IoContext>(budget_, cache_, lanes_.NewExecutor(), clock(), tuning_,
                                     NewAsideStorage(std::move(storage)));
}

absl::StatusOr<std::shared_ptr<Runtime>> NewRuntime(const RuntimeOptions& options,
                                                    Environment environment) {
  constexpr unsigned kMaxThreads = 1024;
  constexpr unsigned kMaxDefaultThreads = 8;
  if (!environment.tuning && options.memory_bytes < kMinMemoryBytes) {
    return InvalidArgument("a memory budget of ", options.memory_bytes,
                           " bytes is too small; the least is ", kMinMemoryBytes, " (",
                           kMinMemoryBytes / kMiB, " MiB)");
  }
  if (options.background_threads > kMaxThreads) {
    return InvalidArgument("a runtime has at most ", kMaxThreads, " background threads, not ",
                           options.background_threads);
  }
  // Far above any machine's, and low enough that sums of shares do not overflow.
  const size_t memory_bytes = std::min(options.memory_bytes, SIZE_MAX / 4);
  if (!environment.tuning) environment.tuning = Tuning::ForBudget(memory_bytes);
  if (!environment.file_system) environment.file_system = NewPosixFileSystem();
  if (!environment.clock) environment.clock = NewSystemClock();
  if (!environment.random) environment.random = NewSystemRandom();
  if (!environment.executor) {
    environment.executor = NewThreadExecutor(options.background_threads > 0
                                                 ? options.background_threads
                                                 : std::min(UsableCores(), kMaxDefaultThreads));
    if (!environment.executor)
      return ResourceExhausted("the system does not let the runtime start its threads");
  }
  auto resources = std::make_unique<Resources>(memory_bytes, std::move(environment));
  if (!options.cache_directory.empty())
    TM_RETURN_IF_ERROR(resources->UseDiskCache(options.cache_directory, options.cache_bytes));
  return Access::MakeUnique<Runtime>(std::move(resources));
}

}  // namespace internal

Runtime::Runtime(std::unique_ptr<internal::Resources> resources)
    : resources_(std::move(resources)) {}

Runtime::~Runtime() {
  if (!resources_->birthplace().is_here()) std::ignore = resources_.release();
}

absl::StatusOr<std::shared_ptr<Runtime>> internal::RuntimeOf(const Options& options) {
  if (!options.runtime) return Runtime::Create();
  TM_RETURN_IF_ERROR(Access::ResourcesOf(*options.runtime).birthplace().Check());
  return options.runtime;
}

absl::StatusOr<std::shared_ptr<Runtime>> Runtime::Create(const RuntimeOptions& options) {
  return internal::Catching([&] { return internal::NewRuntime(options, {}); });
}

}  // namespace tidemark
