// Writes rows that are not yet committed as files.
#pragma once

#include <functional>
#include <memory>

#include "engine/state/parcel_rights.h"
#include "engine/state/store_parts.h"

namespace tidemark::internal {

// CANCELLED if the table has gone, the store closes, or `is_void` comes to hold.
absl::StatusOr<std::shared_ptr<const FileSet>> WriteSpill(
    StoreParts store, TableId table, const SpillInput& input, Lane lane = Lane::kFlush,
    const std::function<bool()>& is_void = {});

}  // namespace tidemark::internal
