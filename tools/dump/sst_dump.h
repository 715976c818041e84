// What is physically in one SST, as text or as JSON.
#pragma once

#include <ostream>
#include <vector>

#include "absl/status/statusor.h"
#include "sst/sst_reader.h"

namespace tidemark::tools {

struct SstDetail {
  bool blocks = false;
  bool rows = false;
};

// Both read the file once for each list, and hold none of it. They show what they can of a damaged
// file, and give its damage.
absl::StatusOr<std::vector<absl::Status>> PrintSstText(internal::SstReader& reader,
                                                       SstDetail detail, std::ostream& out);
absl::StatusOr<std::vector<absl::Status>> PrintSstJson(internal::SstReader& reader,
                                                       SstDetail detail, std::ostream& out);

}  // namespace tidemark::tools
