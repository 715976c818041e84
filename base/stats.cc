#include "tidemark/stats.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <numeric>

#include "absl/strings/str_replace.h"
#include "base/counters.h"
#include "base/status.h"
#include "base/text.h"

namespace tidemark {
namespace {

using internal::Cat;

enum class Kind : uint8_t { kCounter, kGauge };

// Calls visit(kind, name, field...) for each number, with that field of each of `stats`.
template <typename Visit, typename... AnyStats>
void VisitNumbers(Visit visit, AnyStats&... stats) {
  visit(Kind::kCounter, "write_puts", stats.write.puts...);
  visit(Kind::kCounter, "write_deletes", stats.write.deletes...);
  visit(Kind::kCounter, "write_bytes", stats.write.bytes...);
  visit(Kind::kCounter, "write_late_writes", stats.write.late_writes...);
  visit(Kind::kCounter, "write_watermark_steps_back", stats.write.watermark_steps_back...);
  visit(Kind::kCounter, "write_spills", stats.write.spills...);
  visit(Kind::kCounter, "write_memory_stalls", stats.write.memory_stalls...);
  visit(Kind::kCounter, "write_memory_stall_micros", stats.write.memory_stall_micros...);
  visit(Kind::kCounter, "write_depth_stalls", stats.write.depth_stalls...);
  visit(Kind::kCounter, "write_depth_stall_micros", stats.write.depth_stall_micros...);
  visit(Kind::kCounter, "write_commits", stats.write.commits...);
  visit(Kind::kCounter, "read_gets", stats.read.gets...);
  visit(Kind::kCounter, "read_gets_under_watermark", stats.read.gets_under_watermark...);
  visit(Kind::kCounter, "read_segment_searches", stats.read.segment_searches...);
  visit(Kind::kCounter, "read_filter_probes", stats.read.filter_probes...);
  visit(Kind::kCounter, "read_filter_rejections", stats.read.filter_rejections...);
  visit(Kind::kCounter, "read_scans", stats.read.scans...);
  visit(Kind::kCounter, "read_rows_skipped", stats.read.rows_skipped...);
  visit(Kind::kCounter, "read_warmups", stats.read.warmups...);
  visit(Kind::kCounter, "cache_block_hits", stats.cache.block_hits...);
  visit(Kind::kCounter, "cache_block_misses", stats.cache.block_misses...);
  visit(Kind::kCounter, "cache_index_hits", stats.cache.index_hits...);
  visit(Kind::kCounter, "cache_index_misses", stats.cache.index_misses...);
  visit(Kind::kCounter, "cache_refills", stats.cache.refills...);
  visit(Kind::kCounter, "cache_reads", stats.cache.reads...);
  visit(Kind::kCounter, "cache_range_hits", stats.cache.range_hits...);
  visit(Kind::kCounter, "cache_file_block_hits", stats.cache.file_block_hits...);
  visit(Kind::kCounter, "cache_misses", stats.cache.misses...);
  visit(Kind::kCounter, "cache_range_fetches", stats.cache.range_fetches...);
  visit(Kind::kCounter, "cache_file_block_fetches", stats.cache.file_block_fetches...);
  visit(Kind::kCounter, "cache_failed_fetches", stats.cache.failed_fetches...);
  visit(Kind::kCounter, "cache_disk_hits", stats.cache.disk_hits...);
  visit(Kind::kCounter, "cache_disk_fetches", stats.cache.disk_fetches...);
  visit(Kind::kCounter, "cache_disk_failures", stats.cache.disk_failures...);
  visit(Kind::kGauge, "cache_disk_bytes", stats.cache.disk_bytes...);
  visit(Kind::kCounter, "storage_reads", stats.storage.reads...);
  visit(Kind::kCounter, "storage_bytes_read", stats.storage.bytes_read...);
  visit(Kind::kCounter, "storage_bytes_written", stats.storage.bytes_written...);
  visit(Kind::kCounter, "storage_files_written", stats.storage.files_written...);
  visit(Kind::kCounter, "storage_files_deleted", stats.storage.files_deleted...);
  visit(Kind::kGauge, "storage_live_bytes", stats.storage.live_bytes...);
  visit(Kind::kGauge, "storage_dead_bytes", stats.storage.dead_bytes...);
  visit(Kind::kGauge, "storage_spill_bytes", stats.storage.spill_bytes...);
  visit(Kind::kGauge, "storage_pinned_bytes", stats.storage.pinned_bytes...);
  visit(Kind::kGauge, "storage_damaged_files", stats.storage.damaged_files...);
  visit(Kind::kCounter, "journal_records", stats.journal.records...);
  visit(Kind::kCounter, "journal_bytes_written", stats.journal.bytes_written...);
  visit(Kind::kCounter, "journal_manifests", stats.journal.manifests...);
  visit(Kind::kGauge, "journal_manifest_bytes", stats.journal.manifest_bytes...);
  visit(Kind::kCounter, "compaction_flushes", stats.compaction.flushes...);
  visit(Kind::kCounter, "compaction_merges", stats.compaction.merges...);
  visit(Kind::kCounter, "compaction_merges_for_reads", stats.compaction.merges_for_reads...);
  visit(Kind::kCounter, "compaction_merges_for_space", stats.compaction.merges_for_space...);
  visit(Kind::kCounter, "compaction_merges_for_file_count",
        stats.compaction.merges_for_file_count...);
  visit(Kind::kCounter, "compaction_bytes_written", stats.compaction.bytes_written...);
  visit(Kind::kCounter, "compaction_rows_read", stats.compaction.rows_read...);
  visit(Kind::kCounter, "compaction_rows_written", stats.compaction.rows_written...);
  visit(Kind::kCounter, "compaction_files_dropped", stats.compaction.files_dropped...);
  visit(Kind::kCounter, "compaction_bytes_dropped", stats.compaction.bytes_dropped...);
  visit(Kind::kCounter, "compaction_background_failures", stats.compaction.background_failures...);
  visit(Kind::kGauge, "memory_budget_bytes", stats.memory.budget_bytes...);
  visit(Kind::kGauge, "memory_write_buffer_bytes", stats.memory.write_buffer_bytes...);
  visit(Kind::kGauge, "memory_block_cache_bytes", stats.memory.block_cache_bytes...);
  visit(Kind::kGauge, "memory_pinned_block_bytes", stats.memory.pinned_block_bytes...);
  visit(Kind::kGauge, "memory_open_file_bytes", stats.memory.open_file_bytes...);
  visit(Kind::kGauge, "memory_prefetch_bytes", stats.memory.prefetch_bytes...);
  visit(Kind::kGauge, "memory_compaction_bytes", stats.memory.compaction_bytes...);
}

template <typename Visit, typename... AnyStats>
void VisitHistograms(Visit visit, AnyStats&... stats) {
  visit("write_commit_seconds", stats.write.commit_latency...);
  visit("read_get_seconds", stats.read.get_latency...);
  visit("storage_read_seconds", stats.storage.read_latency...);
}

std::string NumberText(double number, std::chars_format format, int precision) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), number, format, precision).ptr};
}

// The metrics of one name.
struct Family {
  std::string name;
  std::string_view type;
  std::vector<Metric> metrics = {};

  void Add(std::string_view suffix, auto value) {
    metrics.push_back({Cat(name, suffix), static_cast<double>(value)});
  }
};

Family HistogramFamily(std::string_view name, const Histogram& histogram) {
  Family family{Cat("tidemark_", name), "histogram"};
  uint64_t below = 0;
  for (size_t i = 0; i + 1 < Histogram::kBuckets; ++i) {
    below += histogram.buckets[i];
    const double seconds = std::ldexp(1e-6, static_cast<int>(i));
    family.Add(Cat("_bucket{le=\"", NumberText(seconds, std::chars_format::fixed, 6), "\"}"),
               below);
  }
  family.Add("_bucket{le=\"+Inf\"}", histogram.count());
  family.Add("_sum", static_cast<double>(histogram.sum_nanos) / 1e9);
  family.Add("_count", histogram.count());
  return family;
}

// Label values must be UTF-8, so a name is first made text, and that text is then quoted.
std::string TableLabel(const TableStats& table) {
  const std::string text = internal::Escape(table.name);
  return Cat("table=\"", absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"\"", "\\\""}}), "\"");
}

void AddTableFamilies(const std::vector<TableStats>& tables, std::vector<Family>& families) {
  using TableField = std::pair<std::string_view, uint64_t TableStats::*>;
  for (const auto& [name, field] :
       std::initializer_list<TableField>{{"files", &TableStats::files},
                                         {"bytes", &TableStats::bytes},
                                         {"dead_bytes", &TableStats::dead_bytes},
                                         {"rows", &TableStats::rows},
                                         {"buffered_rows", &TableStats::buffered_rows},
                                         {"depth", &TableStats::depth},
                                         {"watermark_bytes", &TableStats::watermark_bytes},
                                         {"damaged_files", &TableStats::damaged_files}}) {
    Family family{Cat("tidemark_table_", name), "gauge"};
    for (const TableStats& table : tables)
      family.Add(Cat("{", TableLabel(table), "}"), table.*field);
    families.push_back(std::move(family));
  }
  Family bytes{"tidemark_vnode_bytes", "gauge"};
  Family rows{"tidemark_vnode_rows", "gauge"};
  for (const TableStats& table : tables) {
    const std::string label = TableLabel(table);
    for (const VnodeStats& vnode : table.vnodes) {
      const std::string labels = Cat("{", label, ",vnode=\"", vnode.vnode, "\"}");
      bytes.Add(labels, vnode.bytes);
      rows.Add(labels, vnode.rows);
    }
  }
  families.push_back(std::move(bytes));
  families.push_back(std::move(rows));
}

std::vector<Family> FamiliesOf(const Stats& stats) {
  std::vector<Family> families;
  VisitNumbers(
      [&](Kind kind, std::string_view name, uint64_t value) {
        const bool counter = kind == Kind::kCounter;
        families.push_back(
            {Cat("tidemark_", name, counter ? "_total" : ""), counter ? "counter" : "gauge"});
        families.back().Add("", value);
      },
      stats);
  families.push_back({"tidemark_write_amplification", "gauge"});
  families.back().Add("", stats.WriteAmplification());
  VisitHistograms(
      [&](std::string_view name, const Histogram& histogram) {
        families.push_back(HistogramFamily(name, histogram));
      },
      stats);
  AddTableFamilies(stats.tables, families);
  return families;
}

}  // namespace

uint64_t Histogram::count() const {
  return std::accumulate(buckets.begin(), buckets.end(), uint64_t{0});
}

double Stats::WriteAmplification() const {
  if (write.bytes == 0) return 0;
  return static_cast<double>(storage.bytes_written + journal.bytes_written) /
         static_cast<double>(write.bytes);
}

std::vector<Metric> Stats::ToMetrics() const {
  std::vector<Metric> metrics;
  for (Family& family : FamiliesOf(*this)) {
    std::ranges::move(family.metrics, std::back_inserter(metrics));
  }
  return metrics;
}

std::string Stats::ToPrometheus() const {
  std::string text;
  for (const Family& family : FamiliesOf(*this)) {
    if (!family.metrics.empty()) text += Cat("# TYPE ", family.name, " ", family.type, "\n");
    for (const Metric& metric : family.metrics) {
      text += Cat(metric.name, " ", NumberText(metric.value, std::chars_format::general, 16), "\n");
    }
  }
  return text;
}

void internal::Observe(Histogram& histogram, Duration latency) {
  const auto nanos = static_cast<uint64_t>(std::max<int64_t>(latency.count(), 1));
  const size_t bucket = std::bit_width((nanos - 1) / 1000);
  Count(histogram.buckets[std::min(bucket, Histogram::kBuckets - 1)]);
  Count(histogram.sum_nanos, nanos);
}

void internal::AddCounters(Stats& part, Stats& sum) {
  const auto add = [](uint64_t& from, uint64_t& to) {
    to += std::atomic_ref(from).load(std::memory_order_relaxed);
  };
  VisitNumbers([&](Kind, std::string_view, uint64_t& from, uint64_t& to) { add(from, to); }, part,
               sum);
  VisitHistograms(
      [&](std::string_view, Histogram& from, Histogram& to) {
        for (size_t i = 0; i < Histogram::kBuckets; ++i) add(from.buckets[i], to.buckets[i]);
        add(from.sum_nanos, to.sum_nanos);
      },
      part, sum);
}

}  // namespace tidemark
