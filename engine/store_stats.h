#pragma once

#include "engine/core.h"
#include "engine/file_registry.h"

namespace tidemark::internal {

// The counters, and the gauges as they stand. Does no I/O.
Stats GatherStats(Core& core, const FileRegistry& files);

}  // namespace tidemark::internal
