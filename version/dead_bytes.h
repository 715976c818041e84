// How much of a file no retained epoch needs, told from the version alone.
#pragma once

#include <cstdint>

#include "version/version.h"

namespace tidemark::internal {

// Whether the watermarks have passed every row of the entry. Exact. In a time table its rows may
// still hide older ones.
bool IsExpired(const FileEntry& entry, const VnodeWatermarks& watermarks);

// Shares from 0 to 1, estimated from the file's samples.
struct Waste {
  double dead = 0;     // Of bytes: rows that are expired, overwritten in the file, or rolled back.
  double deletes = 0;  // Of rows: deletes at or below the safe epoch.
};

// Under the table's watermarks at the safe epoch. A file just written has no dead rows.
Waste EstimateWaste(const FileEntry& entry, const TableVersion& table, Epoch safe_epoch);

// The dead part of entry.usage.bytes.
uint64_t DeadBytes(const FileEntry& entry, const TableVersion& table, Epoch safe_epoch);

}  // namespace tidemark::internal
