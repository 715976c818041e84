// A file system on which a sync does nothing, for stores without durability.
#pragma once

#include <memory>

#include "storage/file_system.h"

namespace tidemark::internal {

std::shared_ptr<FileSystem> NewUnsyncedFileSystem(std::shared_ptr<FileSystem> bare);

}  // namespace tidemark::internal
