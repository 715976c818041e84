#pragma once

#include "engine/state/pins.h"
#include "engine/state/version_log.h"

namespace tidemark::internal {

// The owners of a store's state, as those who work on it are handed them.
struct StoreParts {
  StoreContext& context;
  FileRegistry& files;
  PendingTables& pending;
  FlushRights& flush_rights;
  VersionLog& log;
  Pins& pins;
};

}  // namespace tidemark::internal
