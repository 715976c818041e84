// Files in memory, for a short while. They count against the budget.
#pragma once

#include <memory>

#include "base/memory_budget.h"
#include "storage/storage.h"

namespace tidemark::internal {

// `budget` outlives the storage. A file is there once it is finished.
std::shared_ptr<Storage> NewScratchStorage(MemoryBudget& budget);

}  // namespace tidemark::internal
