#pragma once

#include "engine/state/store_parts.h"

namespace tidemark::internal {

// The counters, and the gauges as they stand. Does no I/O.
Stats GatherStats(StoreParts store);

}  // namespace tidemark::internal
