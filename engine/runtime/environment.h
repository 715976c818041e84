// All that a runtime takes from the world around it. Whatever is left empty is the real thing.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "base/executor.h"
#include "base/tuning.h"
#include "storage/storage.h"
#include "tidemark/runtime.h"

namespace tidemark::internal {

class FileSystem;
class HttpClient;

struct Environment {
  std::shared_ptr<FileSystem> file_system = {};
  std::shared_ptr<Clock> clock = {};
  std::shared_ptr<Random> random = {};
  std::shared_ptr<Executor> executor = {};  // The runtime shuts it down.
  // Stands between each store and the storage of its SSTs.
  std::function<std::shared_ptr<Storage>(std::shared_ptr<Storage>)> wrap_storage = {};
  // Default: what suits the memory budget. With one given, any budget is accepted.
  std::optional<Tuning> tuning = {};
  std::shared_ptr<HttpClient> http = {};  // For S3. Default: connections of each store's own.
};

// Runtime::Create is this, with an empty environment.
absl::StatusOr<std::shared_ptr<Runtime>> NewRuntime(const RuntimeOptions& options,
                                                    Environment environment);

}  // namespace tidemark::internal
