#pragma once

#include <memory>

#include "sst/block_walker.h"
#include "tidemark/reader.h"

namespace tidemark::internal {

// Starts, in the background, the reads that a cursor with this query would begin with: the file's
// tail, a partition, and the first block, raw or decoded. Waits for nothing, and reports nothing:
// if they fail, the cursor makes them again.
void StartWarmup(const std::shared_ptr<SstReader>& reader, const BlockQuery& query, Warmup level);

// Whether those reads would take no waiting.
bool IsWarm(SstReader& reader, const BlockQuery& query);

}  // namespace tidemark::internal
