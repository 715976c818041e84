// Storage in a directory. It makes no folder: the journal does, when it opens the store.
#pragma once

#include <memory>

#include "storage/local_folder.h"
#include "storage/storage.h"

namespace tidemark::internal {

std::shared_ptr<Storage> NewLocalStorage(LocalFolder folder);

}  // namespace tidemark::internal
