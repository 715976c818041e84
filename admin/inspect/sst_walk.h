// Reads every byte of one SST, and checks the file against itself: checksums, the order of its
// rows, both levels of its index, and its filter. It holds about a megabyte at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sst/sst_reader.h"

namespace tidemark::internal {

struct WalkedBlock {
  size_t partition = 0;
  BlockHandle handle;
  // The rest is there unless the block could not be decoded.
  Codec codec = Codec::kNone;
  uint64_t decoded_bytes = 0;
  const DataBlock* rows = nullptr;
};

// Of the parts that could be read.
struct SstSummary {
  uint64_t blocks = 0;
  std::map<Codec, uint64_t> blocks_by_codec;
  uint64_t keys = 0;
  uint64_t deletes = 0;
  uint64_t markers = 0;  // They count as keys and deletes too.
  BlockHandle rows;      // Their number, and their bounds on epochs and times.
  std::string min_key;
  std::string max_key;
  PagedVector<VnodeUsage> vnodes;
  std::vector<absl::Status> damage;  // Each is DATA_LOSS, and names the file.
};

// Calls `visit` for each data block in turn, and goes on past damage. Fails if `visit` does, if
// storage does, or if the footer or the top index is lost.
absl::StatusOr<SstSummary> WalkSst(SstReader& reader,
                                   const std::function<absl::Status(const WalkedBlock&)>& visit);

}  // namespace tidemark::internal
