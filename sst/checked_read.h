// Reads all the bytes of an SST in order, and vouches for each before it hands it on. It checks
// every checksum and decodes no data block, so it runs at the speed of a plain copy.
#pragma once

#include <string_view>

#include "absl/functional/function_ref.h"
#include "sst/sst_reader.h"

namespace tidemark::internal {

// Holds about `piece_bytes` at a time. DATA_LOSS names the file.
absl::Status ReadChecked(SstReader& reader, size_t piece_bytes,
                         absl::FunctionRef<absl::Status(std::string_view bytes)> take);

}  // namespace tidemark::internal
