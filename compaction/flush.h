#pragma once

#include <span>

#include "compaction/runner.h"

namespace tidemark::internal {

// Writes the rows of these layers, as one run in the storage of `io`. Threads that are free take
// slices of it.
absl::StatusOr<WrittenFiles> FlushLayers(const std::shared_ptr<IoContext>& io,
                                         const TableOptions& options, std::span<const Layer> layers,
                                         const RewriteRules& rules, FileKeeper& keeper);

}  // namespace tidemark::internal
