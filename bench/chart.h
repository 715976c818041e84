// The chart of ratios: a bar for each workload, with its range.
#pragma once

#include <string>
#include <vector>

namespace tidemark::bench {

struct Bar {
  std::string name;
  double ratio;
  double low;
  double high;
};

std::string DrawChart(const std::string& title, const std::vector<Bar>& bars);  // As SVG.

}  // namespace tidemark::bench
