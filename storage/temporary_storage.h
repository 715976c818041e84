// Files that last as long as this process holds them. They lie end to end in one local file that
// has no name, so they are written one at a time, and their room comes back when the last is let
// go.
#pragma once

#include <memory>

#include "storage/local_folder.h"

namespace tidemark::internal {

// `name` is free in `folder`, and is taken only for a moment.
absl::StatusOr<std::shared_ptr<Storage>> NewTemporaryStorage(const LocalFolder& folder,
                                                             std::string_view name);

}  // namespace tidemark::internal
