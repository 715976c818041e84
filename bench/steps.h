// All that can be measured, by name, in the order of a full run.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/catalog.h"
#include "bench/report.h"
#include "bench/runner.h"

namespace tidemark::bench {

struct Step {
  std::string name;
  std::string section;
  bool in_quick_run;
  // Adds to the report, and returns lines for the terminal.
  std::function<absl::StatusOr<std::string>(Runner&, Report&)> run;
};

std::vector<Step> AllSteps(Size size, int pairs);

// The steps that have one of these names or sections. If none is given, those of a whole run.
absl::StatusOr<std::vector<Step>> SelectSteps(const std::vector<std::string>& names, Size size,
                                              int pairs);

}  // namespace tidemark::bench
