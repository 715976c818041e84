#include "bench/page.h"

#include <cmath>
#include <fstream>
#include <sstream>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "bench/chart.h"
#include "nlohmann/json.hpp"

namespace tidemark::bench {
namespace {

constexpr std::string_view kBeginMarker = "<!-- results: written by ./dev bench --render -->\n";
constexpr std::string_view kEndMarker = "<!-- end of results -->";

using Cells = std::vector<std::string>;

double NumberAt(const Json& object, const char* field) { return object.at(field).get<double>(); }
std::string TextAt(const Json& object, const char* field) {
  return object.at(field).get<std::string>();
}

// To three digits, and never with an exponent.
std::string Rounded(double number) {
  const double size = std::abs(number);
  return absl::StrFormat("%.*f", size >= 99.95 || size == 0 ? 0 : size >= 9.995 ? 1 : 2, number);
}

std::string Count(double count) {
  if (count >= 1e6) return Rounded(count / 1e6) + "M";
  return count >= 1e3 ? Rounded(count / 1e3) + "k" : Rounded(count);
}

std::string Rate(const Json& engine) { return Count(NumberAt(engine, "operations_per_second")); }
std::string Millions(const Json& engine, const char* field) {
  return Rounded(NumberAt(engine, field) / 1e6);
}
std::string Code(const std::string& text) { return "`" + text + "`"; }
std::string NameCell(const Json& entry) {
  return Code(TextAt(entry, "name")) + (entry.at("quick") == true ? " (quick)" : "");
}

std::string TableRow(const Cells& cells) { return "| " + absl::StrJoin(cells, " | ") + " |\n"; }

std::string Table(const std::string& heading, const Cells& columns,
                  const std::vector<Cells>& rows) {
  if (rows.empty()) return "";
  std::string text =
      "\n### " + heading + "\n\n" + TableRow(columns) + TableRow(Cells(columns.size(), "---"));
  for (const Cells& row : rows) text += TableRow(row);
  return text;
}

// "Tidemark's / RocksDB's".
std::string Both(const Json& entry, const char* field, double unit) {
  const double ours = NumberAt(entry.at("tidemark"), field);
  const double theirs = NumberAt(entry.at("rocksdb"), field);
  return ours == 0 && theirs == 0 ? "" : Rounded(ours / unit) + " / " + Rounded(theirs / unit);
}

std::string RatioTable(const Json& workloads) {
  std::vector<Cells> rows;
  for (const Json& entry : workloads) {
    rows.push_back({NameCell(entry), RatioText(entry),
                    absl::StrFormat("%g×%s", NumberAt(entry, "reach"),
                                    entry.at("met") == true ? "" : ", **missed**"),
                    Rate(entry.at("tidemark")), Rate(entry.at("rocksdb")),
                    Code(TextAt(entry, "peer_config"))});
  }
  return Table("Speed",
               {"workload", "ratio (range)", "goal", "Tidemark, op/s", "RocksDB, op/s",
                "RocksDB's fastest configuration"},
               rows);
}

std::string CostTable(const Json& workloads) {
  std::vector<Cells> rows;
  for (const Json& entry : workloads) {
    rows.push_back({NameCell(entry), TextAt(entry, "latency_of"), Both(entry, "p50_micros", 1),
                    Both(entry, "p99_micros", 1), Both(entry, "bytes_written", 1e6),
                    Both(entry, "disk_bytes", 1e6), Both(entry, "peak_memory_bytes", kMiB)});
  }
  return Table(
      "Latency and cost, Tidemark / RocksDB",
      {"workload", "latency of", "p50, µs", "p99, µs", "written, MB", "disk, MB", "memory, MiB"},
      rows);
}

std::string TargetTable(const Json& targets) {
  std::vector<Cells> rows;
  for (const Json& entry : targets) {
    rows.push_back({NameCell(entry), TextAt(entry, "what"), FigureText(entry),
                    LimitText(entry) + (entry.value("met", true) ? "" : ", **missed**")});
  }
  return Table("Further targets", {"name", "what", "measured (range)", "target"}, rows);
}

std::string VariantTable(const Json& variants, const std::string& section,
                         const std::string& heading) {
  std::vector<Cells> rows;
  for (const Json& entry : variants) {
    if (entry.at("section") != section) continue;
    Cells& row = rows.emplace_back(
        Cells{NameCell(entry), RatioText(entry),
              Rate(entry.at("tidemark")) + " / " + Rate(entry.at("rocksdb")),
              Both(entry, "bytes_per_second", 1e6), Both(entry, "bytes_written", 1e6)});
    if (section == "merges") continue;
    row.insert(row.end(), {Both(entry, "p50_micros", 1), Both(entry, "p99_micros", 1),
                           Code(TextAt(entry, "peer_config"))});
  }
  Cells columns = {"case",        "ratio (range)", "op/s",    "MB/s",
                   "written, MB", "p50, µs",       "p99, µs", "configuration"};
  if (!rows.empty()) columns.resize(rows[0].size());
  return Table(heading + ", Tidemark / RocksDB", columns, rows);
}

std::string ScreeningTable(const Json& workloads) {
  std::vector<Cells> rows;
  for (const Json& entry : workloads) {
    for (const Json& tried : entry.at("screening")) {
      rows.push_back({NameCell(entry), Code(TextAt(tried, "config")),
                      tried.contains("seconds")
                          ? Count(NumberAt(entry, "operations") / NumberAt(tried, "seconds"))
                          : "does not count: " + TextAt(tried, "excluded")});
    }
  }
  return Table("RocksDB's configurations, as screened", {"workload", "configuration", "op/s"},
               rows);
}

// Every case that RocksDB wins, and every cost of a main workload that is a tenth above RocksDB's.
std::string LossTable(const Json& report) {
  struct Cost {
    const char* field;
    const char* what;
    double unit;
    double floor;  // Below this, a difference means nothing.
  };
  const std::vector<Cost> costs = {{"p50_micros", "p50, µs", 1, 0},
                                   {"p99_micros", "p99, µs", 1, 0},
                                   {"bytes_written", "written, MB", 1e6, 1e6},
                                   {"disk_bytes", "disk, MB", 1e6, 1e6},
                                   {"peak_memory_bytes", "memory, MiB", kMiB, 1e6}};
  std::vector<Cells> rows;
  for (const char* list : {"workloads", "variants"}) {
    for (const Json& entry : report.at(list)) {
      Cells losses;
      if (NumberAt(entry, "ratio") < 1) losses.push_back("speed: " + RatioText(entry));
      for (const Cost& cost : costs) {
        const double ours = NumberAt(entry.at("tidemark"), cost.field);
        if (entry.contains("reach") && ours > cost.floor &&
            ours > 1.1 * NumberAt(entry.at("rocksdb"), cost.field)) {
          losses.push_back(absl::StrCat(cost.what, ": ", Both(entry, cost.field, cost.unit)));
        }
      }
      if (!losses.empty()) rows.push_back({NameCell(entry), absl::StrJoin(losses, "; ")});
    }
  }
  return Table("Where Tidemark loses", {"case", "Tidemark / RocksDB"}, rows);
}

std::string ResultsText(const Json& report, const std::string& chart_name) {
  const Json& workloads = report.at("workloads");
  const Json& variants = report.at("variants");
  const Json& machine = report.at("machine");
  return absl::StrCat(
      absl::StrFormat("\nAgainst %s, on %g cores of %s.\n\n![The ratio of each workload](%s)\n",
                      TextAt(report, "peer"), NumberAt(machine, "cores"), TextAt(machine, "cpu"),
                      chart_name),
      RatioTable(workloads), CostTable(workloads), LossTable(report),
      TargetTable(report.at("targets")),
      VariantTable(variants, "variants", "Threads, layers and zstd"),
      VariantTable(variants, "shapes", "Other shapes"),
      VariantTable(variants, "commits", "Commits by size"),
      VariantTable(variants, "merges", "Merges by runs, layout, expiry and codec"),
      ScreeningTable(workloads), "\n");
}

}  // namespace

std::string RatioText(const Json& comparison) {
  return absl::StrCat(Rounded(NumberAt(comparison, "ratio")), "× (",
                      Rounded(NumberAt(comparison, "ratio_min")), " to ",
                      Rounded(NumberAt(comparison, "ratio_max")), ")");
}

std::string EngineText(const Json& engine) {
  std::string text = absl::StrFormat("%5s op/s in %s s (CPU %s)", Rate(engine),
                                     Rounded(NumberAt(engine, "seconds")),
                                     Rounded(NumberAt(engine, "cpu_seconds")));
  if (NumberAt(engine, "p50_micros") > 0) {
    absl::StrAppend(&text, ", p50/p99 ", Rounded(NumberAt(engine, "p50_micros")), "/",
                    Rounded(NumberAt(engine, "p99_micros")), " µs");
  }
  return absl::StrCat(text, ", wrote ", Millions(engine, "bytes_written"), " MB, disk ",
                      Millions(engine, "disk_bytes"), " MB, memory ",
                      Rounded(NumberAt(engine, "peak_memory_bytes") / kMiB), " MiB, depth ",
                      NumberAt(engine, "depth"));
}

std::string FigureText(const Json& target) {
  const std::string unit = TextAt(target, "unit");
  std::string text =
      Rounded(NumberAt(target, "value")) + (unit == "×" || unit == "%" ? "" : " ") + unit;
  if (target.at("min") == target.at("max")) return text;
  return absl::StrCat(text, " (", Rounded(NumberAt(target, "min")), " to ",
                      Rounded(NumberAt(target, "max")), ")");
}

std::string LimitText(const Json& target) {
  if (target.contains("at_least")) return absl::StrCat("at least ", NumberAt(target, "at_least"));
  return target.contains("at_most") ? absl::StrCat("at most ", NumberAt(target, "at_most")) : "";
}

absl::Status RenderPage(const Json& report, const std::filesystem::path& page) {
  std::ostringstream contents;
  contents << std::ifstream(page).rdbuf();
  std::string text = contents.str();
  const size_t marker = text.find(kBeginMarker);
  const size_t end = text.find(kEndMarker, marker);
  if (end == std::string::npos) {
    return absl::InvalidArgumentError(page.string() + " is missing, or lacks the result markers");
  }
  std::vector<Bar> bars;
  for (const Json& entry : report.at("workloads")) {
    bars.push_back({TextAt(entry, "name"), NumberAt(entry, "ratio"), NumberAt(entry, "ratio_min"),
                    NumberAt(entry, "ratio_max"), NumberAt(entry, "reach")});
  }
  const std::filesystem::path chart = std::filesystem::path(page).replace_extension(".svg");
  const size_t begin = marker + kBeginMarker.size();
  text.replace(begin, end - begin, ResultsText(report, chart.filename()));
  TM_RETURN_IF_ERROR(
      WriteFile(chart, DrawChart("Tidemark's speed over that of " + TextAt(report, "peer"), bars)));
  return WriteFile(page, text);
}

}  // namespace tidemark::bench
