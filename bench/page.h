// A report in words, tables and a chart.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "bench/report.h"

namespace tidemark::bench {

// Each takes the part of the report that it is named for.
std::string RatioText(const Json& comparison);
std::string EngineText(const Json& engine);
std::string FigureText(const Json& target);
std::string LimitText(const Json& target);

// Replaces what lies between the page's two result markers, and draws the chart beside the page,
// under the same name with ".svg".
absl::Status RenderPage(const Json& report, const std::filesystem::path& page);

}  // namespace tidemark::bench
