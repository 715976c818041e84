// Puts results into the manual.
#pragma once

#include <filesystem>

#include "absl/status/status.h"
#include "bench/words.h"

namespace tidemark::bench {

// Fills in each block of the page, from "<!-- results: NAME -->" to "<!-- end -->", that `report`
// has results for, and draws its chart as images/NAME.svg. The report is ours or Nexmark's.
absl::Status RenderPage(const Json& report, const std::filesystem::path& page);

}  // namespace tidemark::bench
