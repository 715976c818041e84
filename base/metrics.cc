// The statistics as Prometheus knows them.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/stat_names.h"
#include "base/status.h"
#include "base/text.h"
#include "tidemark/stats.h"

namespace tidemark {
namespace {

using internal::Cat;

std::string NumberText(double number, std::chars_format format, int precision) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number, format, precision).ptr};
}

// A label's value must be UTF-8. Other bytes are escaped, and a second label keeps them apart from
// a value that is spelled like the escapes.
std::string LabelText(std::string name, std::string_view value) {
  std::ranges::replace_if(name, [](unsigned char c) { return !absl::ascii_isalnum(c); }, '_');
  if (name.empty() || absl::ascii_isdigit(static_cast<unsigned char>(name[0])))
    name.insert(0, 1, '_');
  const bool is_text = internal::IsPrintable(value);
  const std::string text = is_text ? std::string(value) : internal::Escape(value);
  return Cat(name, "=\"", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"",
             is_text ? "" : Cat(",", name, "_escaped=\"true\""));
}

// The metrics of one name.
struct Family {
  std::string name;
  std::string_view type;
  std::string_view help;
  std::vector<Metric> metrics = {};
};

// One store's families, which are the same ones in the same order for every store.
class Families {
 public:
  Families(const Stats& stats, const MetricOptions& options) {
    for (const auto& [name, value] : options.labels) labels_.push_back(LabelText(name, value));
    internal::VisitNumbers(
        [&](internal::MetricKind kind, std::string_view name, std::string_view help,
            uint64_t value) {
          const bool counter = kind == internal::MetricKind::kCounter;
          Begin(Cat(name, counter ? "_total" : ""), counter ? "counter" : "gauge", help);
          Add("", {}, value);
        },
        stats);
    Begin("write_amplification", "gauge", "Bytes stored for each byte of keys and values.");
    Add("", {}, stats.WriteAmplification());
    internal::VisitHistograms(std::bind_front(&Families::AddHistogram, this), stats);
    AddTables(stats.tables);
    if (!options.vnodes) return;
    AddVnodes("vnode_bytes", "A vnode's bytes in SSTs.", &VnodeStats::bytes, stats.tables);
    AddVnodes("vnode_rows", "A vnode's stored versions in SSTs.", &VnodeStats::rows, stats.tables);
  }

  std::vector<Family> Take() && { return std::move(families_); }

 private:
  void Begin(std::string_view name, std::string_view type, std::string_view help) {
    families_.push_back({Cat("tidemark_", name), type, help});
  }

  void Add(std::string_view suffix, std::vector<std::string> labels, auto value) {
    labels.insert(labels.begin(), labels_.begin(), labels_.end());
    Family& family = families_.back();
    family.metrics.push_back(
        {Cat(family.name, suffix, labels.empty() ? "" : Cat("{", absl::StrJoin(labels, ","), "}")),
         static_cast<double>(value)});
  }

  void AddHistogram(std::string_view name, std::string_view help, const Histogram& histogram) {
    Begin(name, "histogram", help);
    uint64_t below = 0;
    for (size_t i = 0; i + 1 < Histogram::kBuckets; ++i) {
      below += histogram.buckets[i];
      const double seconds = std::ldexp(1e-6, static_cast<int>(i));
      Add("_bucket", {LabelText("le", NumberText(seconds, std::chars_format::fixed, 6))}, below);
    }
    Add("_bucket", {LabelText("le", "+Inf")}, histogram.count());
    Add("_sum", {}, static_cast<double>(histogram.sum_nanos) / 1e9);
    Add("_count", {}, histogram.count());
  }

  void AddTables(const std::vector<TableStats>& tables) {
    const auto add = [&](std::string_view name, std::string_view help,
                         uint64_t TableStats::* field) {
      Begin(Cat("table_", name), "gauge", help);
      for (const TableStats& table : tables)
        Add("", {LabelText("table", table.name)}, table.*field);
    };
    add("files", "A table's SSTs.", &TableStats::files);
    add("bytes", "Their size.", &TableStats::bytes);
    add("dead_bytes", "The part of that which no retained epoch needs.", &TableStats::dead_bytes);
    add("rows", "Stored versions, dead ones included.", &TableStats::rows);
    add("buffered_rows", "Sealed or committed rows that are in no SST yet.",
        &TableStats::buffered_rows);
    add("depth", "The most files that a read finds over one key.", &TableStats::depth);
    add("watermark_bytes", "Size of the table's watermarks.", &TableStats::watermark_bytes);
    add("damaged_files", "SSTs in which damage was met.", &TableStats::damaged_files);
  }

  void AddVnodes(std::string_view name, std::string_view help, uint64_t VnodeStats::* field,
                 const std::vector<TableStats>& tables) {
    Begin(name, "gauge", help);
    for (const TableStats& table : tables) {
      const std::string label = LabelText("table", table.name);
      for (const VnodeStats& vnode : table.vnodes)
        Add("", {label, LabelText("vnode", Cat(vnode.vnode))}, vnode.*field);
    }
  }

  std::vector<std::string> labels_;
  std::vector<Family> families_;
};

std::string TextOf(const std::vector<Family>& families) {
  std::string text;
  for (const Family& family : families) {
    if (family.metrics.empty()) continue;
    text += Cat("# HELP ", family.name, " ", family.help, "\n# TYPE ", family.name, " ",
                family.type, "\n");
    for (const Metric& metric : family.metrics)
      text += Cat(metric.name, " ", NumberText(metric.value, std::chars_format::general, 16), "\n");
  }
  return text;
}

}  // namespace

std::vector<Metric> Stats::ToMetrics(const MetricOptions& options) const {
  std::vector<Metric> metrics;
  for (Family& family : Families(*this, options).Take())
    std::ranges::move(family.metrics, std::back_inserter(metrics));
  return metrics;
}

std::string Stats::ToPrometheus(const MetricOptions& options) const {
  return TextOf(Families(*this, options).Take());
}

std::string ToPrometheus(const std::vector<LabelledStats>& stores) {
  std::vector<Family> joined;
  for (const auto& [stats, options] : stores) {
    std::vector<Family> families = Families(stats, options).Take();
    for (size_t i = 0; i < families.size(); ++i) {
      if (i == joined.size()) {
        joined.push_back(std::move(families[i]));
      } else {
        std::ranges::move(families[i].metrics, std::back_inserter(joined[i].metrics));
      }
    }
  }
  return TextOf(joined);
}

}  // namespace tidemark
