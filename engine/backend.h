// From a location to the storage and the journal that serve it.
#pragma once

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/environment.h"
#include "journal/journal.h"
#include "storage/storage.h"
#include "tidemark/options.h"

namespace tidemark::internal {

class DescriptorCache;

struct Backend {
  std::shared_ptr<Storage> storage;
  std::unique_ptr<Journal> journal;
};

// Does no I/O on the location. `environment` is filled in, and outlives the backend.
absl::StatusOr<Backend> NewBackend(std::string_view location, const S3Options& s3,
                                   const Environment& environment,
                                   const std::shared_ptr<DescriptorCache>& descriptors);

}  // namespace tidemark::internal
