#pragma once

#include <memory>

#include "storage/storage.h"

namespace tidemark::internal {

// `storage`, but a task gives up its turn during each call that may wait. See lanes.h.
std::shared_ptr<Storage> NewAsideStorage(std::shared_ptr<Storage> storage);

}  // namespace tidemark::internal
