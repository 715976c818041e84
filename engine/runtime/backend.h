// From a location to the storage and the journal that serve it.
#pragma once

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/runtime/resources.h"
#include "journal/journal.h"
#include "tidemark/options.h"

namespace tidemark::internal {

struct Backend {
  std::string location;              // Absolute, and with no slash at its end.
  std::shared_ptr<Storage> storage;  // Bare, for links and copies. All else goes through `io`.
  std::shared_ptr<IoContext> io;
  std::unique_ptr<Journal> journal;  // It does not outlive `io`.
};

// Does no I/O on the location. `resources` outlive the backend.
absl::StatusOr<Backend> NewBackend(std::string_view location, const Options& options,
                                   Resources& resources);

}  // namespace tidemark::internal
