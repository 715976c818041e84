#include "bench/report.h"

#include <algorithm>
#include <fstream>
#include <system_error>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/subject.h"
#include "nlohmann/json.hpp"

namespace tidemark::bench {
namespace {

std::string CpuModel() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "an unnamed processor";
}

Json Machine() { return {{"cpu", CpuModel()}, {"cores", std::thread::hardware_concurrency()}}; }

template <typename Number>
Number MedianOf(const std::vector<Measurement>& runs, Number Measurement::* field) {
  std::vector<double> values(runs.size());
  std::ranges::transform(runs, values.begin(),
                         [&](const Measurement& run) { return static_cast<double>(run.*field); });
  return static_cast<Number>(Median(values));
}

Json Summarize(const Shape& shape, const std::vector<Measurement>& runs) {
  const double seconds = MedianOf(runs, &Measurement::seconds);
  const double rate = static_cast<double>(shape.operations) / seconds;
  return {{"seconds", seconds},
          {"cpu_seconds", MedianOf(runs, &Measurement::cpu_seconds)},
          {"operations_per_second", rate},
          {"bytes_per_second", rate * static_cast<double>(kKeyBytes + shape.value_bytes)},
          {"p50_micros", MedianOf(runs, &Measurement::p50_micros)},
          {"p99_micros", MedianOf(runs, &Measurement::p99_micros)},
          {"slowest_millis", MedianOf(runs, &Measurement::slowest_millis)},
          {"bytes_written", MedianOf(runs, &Measurement::bytes_written)},
          {"disk_bytes", MedianOf(runs, &Measurement::disk_bytes)},
          {"sst_bytes", MedianOf(runs, &Measurement::sst_bytes)},
          {"peak_memory_bytes", MedianOf(runs, &Measurement::peak_memory_bytes)},
          {"depth", MedianOf(runs, &Measurement::depth)},
          {"rows_read", runs[0].digest.rows()},
          {"digest", absl::StrFormat("%016x", runs[0].digest.value())}};
}

Json ScreeningsToJson(const std::vector<Screening>& screenings) {
  Json list = Json::array();
  for (const Screening& screening : screenings) {
    Json& entry = list.emplace_back(Json::object());
    entry["config"] = screening.config;
    if (screening.excluded.empty()) {
      entry["seconds"] = screening.seconds;
    } else {
      entry["excluded"] = screening.excluded;
    }
  }
  return list;
}

}  // namespace

Report::Report()
    : json_(std::make_unique<Json>(Json{{"peer", RocksDbVersion()},
                                        {"machine", Machine()},
                                        {"workloads", Json::array()},
                                        {"variants", Json::array()},
                                        {"targets", Json::array()}})) {}

Report::~Report() = default;

absl::Status Report::Load(const std::filesystem::path& file) {
  std::ifstream in(file);
  if (!in) return absl::NotFoundError("cannot read " + file.string());
  Json loaded = Json::parse(in, nullptr, /*allow_exceptions=*/false);
  for (const auto& [name, value] : json_->items()) {
    if (!loaded.contains(name) || loaded[name].type() != value.type()) {
      return absl::InvalidArgumentError(file.string() + " is not a report: it lacks " + name);
    }
  }
  *json_ = std::move(loaded);
  return absl::OkStatus();
}

bool Report::IsOfThisSetup() const {
  return json_->at("peer") == RocksDbVersion() && json_->at("machine") == Machine();
}

absl::Status Report::Save(const std::filesystem::path& file) const {
  return WriteFile(file, json_->dump(2) + "\n");
}

void Report::Remove(const std::string& name) {
  for (const char* list : {"workloads", "variants", "targets"}) {
    std::erase_if(json_->at(list).get_ref<Json::array_t&>(),
                  [&](const Json& entry) { return entry.at("name") == name; });
  }
}

std::string Report::Add(const Case& c, Size size, const Comparison& comparison) {
  std::vector<double> ratios(comparison.tidemark.size());
  for (size_t pair = 0; pair < ratios.size(); ++pair) {
    ratios[pair] = comparison.rocksdb[pair].seconds / comparison.tidemark[pair].seconds;
  }
  Json entry = {{"name", c.name},
                {"section", c.section},
                {"ratio", Median(ratios)},
                {"ratio_min", std::ranges::min(ratios)},
                {"ratio_max", std::ranges::max(ratios)},
                {"pairs", ratios.size()},
                {"peer_config", comparison.peer_config},
                {"quick", size == Size::kQuick},
                {"operations", c.shape.operations}};
  if (c.reach > 0) {
    entry["reach"] = c.reach;
    entry["aim"] = c.aim;
    entry["met"] = Median(ratios) >= c.reach;
  }
  entry["latency_of"] = c.workload->latency_of;
  entry["tidemark"] = Summarize(c.shape, comparison.tidemark);
  entry["rocksdb"] = Summarize(c.shape, comparison.rocksdb);
  entry["screening"] = ScreeningsToJson(comparison.screenings);
  json_->at(c.section == kMainSection ? "workloads" : "variants").push_back(entry);

  std::string lines = absl::StrCat(c.name, ": ", RatioText(entry));
  if (c.reach > 0) {
    absl::StrAppendFormat(&lines, ", %s %g×", entry["met"] == true ? "reaches" : "SHORT of",
                          c.reach);
  }
  return absl::StrCat(lines, ", against ", comparison.peer_config, "\n  Tidemark ",
                      EngineText(entry["tidemark"]), "\n  RocksDB  ", EngineText(entry["rocksdb"]),
                      "\n");
}

std::string Report::Add(const std::string& name, Size size, const Figures& figures) {
  std::string lines;
  for (const Figure& figure : figures) {
    const double value = Median(figure.samples);
    Json entry = {{"name", name},
                  {"what", figure.what},
                  {"value", value},
                  {"min", std::ranges::min(figure.samples)},
                  {"max", std::ranges::max(figure.samples)},
                  {"unit", figure.unit},
                  {"quick", size == Size::kQuick}};
    if (figure.at_least) entry["at_least"] = *figure.at_least;
    if (figure.at_most) entry["at_most"] = *figure.at_most;
    absl::StrAppend(&lines, "  ", figure.what, ": ", FigureText(entry));
    if (figure.at_least || figure.at_most) {
      const bool met =
          value >= figure.at_least.value_or(value) && value <= figure.at_most.value_or(value);
      entry["met"] = met;
      absl::StrAppend(&lines, met ? ", meets " : ", MISSES ", LimitText(entry));
    }
    lines += "\n";
    json_->at("targets").push_back(entry);
  }
  return lines;
}

std::string Describe(const Case& c, const Measurement& run) {
  return absl::StrFormat("%s; read %d rows, digest %016x", EngineText(Summarize(c.shape, {run})),
                         run.digest.rows(), run.digest.value());
}

absl::Status WriteFile(const std::filesystem::path& file, const std::string& text) {
  // Renaming would put a plain file in the place of a device, a pipe or a link.
  std::error_code error;
  const auto status = std::filesystem::symlink_status(file, error);
  const bool in_place = exists(status) && !is_regular_file(status);
  const std::string written = file.string() + (in_place ? "" : ".new");
  std::ofstream out(written);
  out << text;
  out.close();
  error.clear();
  if (out && !in_place) std::filesystem::rename(written, file, error);
  return out && !error ? absl::OkStatus() : absl::UnavailableError("cannot write " + file.string());
}

}  // namespace tidemark::bench
