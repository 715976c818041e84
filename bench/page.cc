#include "bench/page.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "bench/chart.h"
#include "bench/report.h"
#include "nlohmann/json.hpp"

namespace tidemark::bench {
namespace {

using Cells = std::vector<std::string>;

struct Block {
  std::string text;  // Empty if there are no results.
  std::string chart = {};
};
using Blocks = std::map<std::string, Block>;

std::string Code(const std::string& text) { return "`" + text + "`"; }
std::string NameOf(const Json& entry) { return Code(TextAt(entry, "name")); }

std::string Table(const Cells& columns, const std::vector<Cells>& rows) {
  const auto line = [](const Cells& cells) { return "| " + absl::StrJoin(cells, " | ") + " |\n"; };
  if (rows.empty()) return "";
  std::string text = line(columns) + line(Cells(columns.size(), "---"));
  for (const Cells& row : rows) text += line(row);
  return text;
}

// "Tidemark's / RocksDB's".
std::string Both(const Json& entry, const char* field, double unit = 1) {
  const double ours = NumberAt(entry.at("tidemark"), field);
  const double theirs = NumberAt(entry.at("rocksdb"), field);
  return ours == 0 && theirs == 0 ? "" : Rounded(ours / unit) + " / " + Rounded(theirs / unit);
}

std::string Rates(const Json& entry) {
  return RateText(entry.at("tidemark")) + " / " + RateText(entry.at("rocksdb"));
}

Block Charted(const std::string& name, const std::string& title, const std::vector<Bar>& bars,
              const std::string& setup, const std::string& table) {
  if (bars.empty()) return {};
  double logs = 0;
  for (const Bar& bar : bars) logs += std::log(bar.ratio);
  return {
      absl::StrFormat("%s The geometric mean is **%.2f×**.\n\n![%s](images/%s.svg)\n\n%s", setup,
                      std::exp(logs / static_cast<double>(bars.size())), title, name, table),
      DrawChart(title, bars)};
}

Block Nexmark(const Json& report) {
  std::vector<Bar> bars;
  std::vector<Cells> rows = {{"million events"}, {"Tidemark, s"}, {"RocksDB, s"}};
  Cells columns = {""};
  for (const Json& query : report.at("queries")) {
    const auto [low, high] = std::ranges::minmax(query.at("ratios").get<std::vector<double>>());
    bars.push_back({TextAt(query, "name"), NumberAt(query, "ratio"), low, high});
    const auto seconds = [&](const char* engine) {
      return Rounded(Median(query.at("engines").at(engine).at("seconds")));
    };
    columns.push_back(TextAt(query, "name"));
    rows[0].push_back(absl::StrCat(NumberAt(query, "events") / 1e6));
    rows[1].push_back(seconds("tidemark"));
    rows[2].push_back(seconds("rocksdb"));
  }
  return Charted(
      "nexmark", "Times as fast as Flink's RocksDB backend", bars,
      absl::StrFormat("By `./dev nexmark%s` on Flink %s.",
                      report.at("quick") == true ? " --quick" : "", TextAt(report, "flink")),
      Table(columns, rows));
}

bool IsMerge(const Json& entry) { return TextAt(entry, "latency_of").empty(); }

Block Workloads(const Json& report) {
  std::vector<Bar> bars;
  std::vector<Cells> rows;
  bool is_quick = false;
  for (const Json& entry : report.at("workloads")) {
    if (IsMerge(entry)) continue;
    is_quick = entry.at("quick");
    bars.push_back({TextAt(entry, "name"), NumberAt(entry, "ratio"), NumberAt(entry, "ratio_min"),
                    NumberAt(entry, "ratio_max")});
    rows.push_back(
        {NameOf(entry), TextAt(entry, "latency_of"), Rates(entry), Both(entry, "slowest_millis")});
  }
  const Json& machine = report.at("machine");
  return Charted(
      "workloads", "Times as fast as " + TextAt(report, "peer"), bars,
      absl::StrFormat("By `./dev bench%s` on %g cores of %s.", is_quick ? " --quick" : "",
                      NumberAt(machine, "cores"), TextAt(machine, "cpu")),
      Table({"Tidemark / RocksDB", "timed as one", "operations a second", "slowest, ms"}, rows));
}

// Every case that RocksDB wins, and every cost of a main workload that is a quarter above
// RocksDB's.
Block Losses(const Json& report) {
  struct Cost {
    const char* field;
    const char* what;
    double unit;
    double floor;  // Below this, a difference means nothing.
  };
  const std::vector<Cost> costs = {{"p50_micros", "median latency, µs", 1, 0},
                                   {"p99_micros", "99th percentile, µs", 1, 0},
                                   {"slowest_millis", "slowest operation, ms", 1, 5},
                                   {"bytes_written", "written, MB", 1e6, 1e6},
                                   {"disk_bytes", "disk, MB", 1e6, 1e6},
                                   {"peak_memory_bytes", "memory, MiB", kMiB, 1e6}};
  std::vector<Cells> rows;
  const auto add = [&](const std::string& what, const Cells& cases) {
    if (!cases.empty()) rows.push_back({what, absl::StrJoin(cases, ", ")});
  };
  Cells slower;
  for (const char* list : {"workloads", "variants"}) {
    for (const Json& entry : report.at(list)) {
      if (const double ratio = NumberAt(entry, "ratio"); ratio < 1)
        slower.push_back(NameOf(entry) + " " + Rounded(ratio) + "×");
    }
  }
  add("speed", slower);
  for (const Cost& cost : costs) {
    Cells cases;
    for (const Json& entry : report.at("workloads")) {
      if (NumberAt(entry.at("tidemark"), cost.field) >
          std::max(cost.floor, 1.25 * NumberAt(entry.at("rocksdb"), cost.field)))
        cases.push_back(NameOf(entry) + " " + Both(entry, cost.field, cost.unit));
    }
    add(cost.what, cases);
  }
  return {Table({"in", "Tidemark / RocksDB"}, rows)};
}

Block Costs(const Json& report) {
  std::vector<Cells> rows;
  for (const Json& entry : report.at("workloads")) {
    rows.push_back({NameOf(entry), RatioText(entry), Both(entry, "p50_micros"),
                    Both(entry, "p99_micros"), Both(entry, "bytes_written", 1e6),
                    Both(entry, "disk_bytes", 1e6), Both(entry, "peak_memory_bytes", kMiB)});
  }
  return {Table({"Tidemark / RocksDB", "ratio (range)", "p50, µs", "p99, µs", "written, MB",
                 "disk, MB", "memory, MiB"},
                rows)};
}

Block PeerConfigs(const Json& report) {
  std::vector<Cells> rows;
  for (const Json& entry : report.at("workloads"))
    rows.push_back({NameOf(entry), Code(TextAt(entry, "peer_config"))});
  return {Table({"workload", "RocksDB's fastest configuration"}, rows)};
}

// `block` is that of memory or of Python, or else empty for all other figures.
Block SingleFigures(const Json& report, const std::string& block) {
  std::vector<Cells> rows;
  for (const Json& entry : report.at("targets")) {
    const std::string name = TextAt(entry, "name");
    if (block != (name == "memory" || name == "python" ? name : "")) continue;
    rows.push_back(
        {(block.empty() ? NameOf(entry) + ": " : "") + TextAt(entry, "what"), FigureText(entry)});
  }
  return {Table({"what", "measured"}, rows)};
}

// Of the ratios in one section. A case's name gives its row, and after `row_words` its column.
Block Grid(const Json& report, const std::string& section, size_t row_words) {
  Cells columns = {""};
  std::vector<Cells> rows;
  for (const Json& entry : report.at("variants")) {
    if (entry.at("section") != section) continue;
    const Cells words = absl::StrSplit(TextAt(entry, "name"), '-');
    const auto cut = words.begin() + static_cast<ptrdiff_t>(row_words);
    const std::string row_name = Code(absl::StrJoin(words.begin(), cut, "-"));
    const std::string column_name = Code(absl::StrJoin(cut, words.end(), "-"));
    auto row = std::ranges::find(rows, row_name, [](const Cells& cells) { return cells[0]; });
    if (row == rows.end()) row = rows.insert(row, {row_name});
    auto column = std::ranges::find(columns, column_name);
    if (column == columns.end()) column = columns.insert(column, column_name);
    row->resize(columns.size());
    (*row)[static_cast<size_t>(column - columns.begin())] = Rounded(NumberAt(entry, "ratio")) + "×";
  }
  for (Cells& row : rows) row.resize(columns.size());
  return {Table(columns, rows)};
}

Blocks BlocksOf(const Json& report) {
  if (report.contains("queries")) return {{"nexmark", Nexmark(report)}};
  return {{"workloads", Workloads(report)},
          {"losses", Losses(report)},
          {"costs", Costs(report)},
          {"configurations", PeerConfigs(report)},
          {"figures", SingleFigures(report, "")},
          {"memory", SingleFigures(report, "memory")},
          {"python", SingleFigures(report, "python")},
          {"variants", Grid(report, "variants", 1)},
          {"shapes", Grid(report, "shapes", 1)},
          {"commits", Grid(report, "commits", 2)},
          {"merges", Grid(report, "merges", 3)}};
}

}  // namespace

absl::Status RenderPage(const Json& report, const std::filesystem::path& page) {
  std::ostringstream contents;
  contents << std::ifstream(page).rdbuf();
  std::string text = contents.str();
  if (text.find("<!-- results: ") == std::string::npos)
    return internal::InvalidArgument(page.string(), " is missing, or has no block for results");
  for (const auto& [name, block] : BlocksOf(report)) {
    const std::string marker = "<!-- results: " + name + " -->\n";
    const size_t at = text.find(marker);
    const size_t end = text.find("<!-- end -->", at);
    if (end == std::string::npos || block.text.empty()) continue;
    text.replace(at + marker.size(), end - at - marker.size(), "\n" + block.text + "\n");
    if (!block.chart.empty())
      TM_RETURN_IF_ERROR(WriteFile(page.parent_path() / "images" / (name + ".svg"), block.chart));
  }
  return WriteFile(page, text);
}

}  // namespace tidemark::bench
