// Statistics, as flat arrays.
#include <vector>

#include "base/text.h"
#include "bindings/c/boundary.h"
#include "bindings/c/handles.h"

struct tidemark_stats {
  tidemark::Stats stats;
  std::vector<tidemark::Metric> named;  // Owns the names in `metrics`.
  std::vector<tidemark_metric> metrics;
  std::vector<std::vector<tidemark_vnode_stats>> vnodes;  // For each of `stats.tables`.
};

namespace tidemark::internal {
extern "C" {

tidemark_error* tidemark_store_get_stats(const tidemark_store* store, tidemark_stats** stats) {
  return Guard([&] {
    TM_REQUIRE_OUT(stats);
    TM_REQUIRE(store);
    auto made = std::make_unique<tidemark_stats>();
    made->stats = store->store->GetStats();
    made->named = made->stats.ToMetrics({.vnodes = true});
    for (const Metric& metric : made->named) {
      made->metrics.push_back({metric.name.c_str(), metric.value});
    }
    for (const TableStats& table : made->stats.tables) {
      std::vector<tidemark_vnode_stats>& vnodes = made->vnodes.emplace_back();
      for (const VnodeStats& one : table.vnodes) vnodes.push_back({one.bytes, one.rows, one.vnode});
    }
    *stats = made.release();
    return absl::OkStatus();
  });
}

const tidemark_metric* tidemark_stats_metrics(const tidemark_stats* stats, size_t* count) {
  *count = stats->metrics.size();
  return stats->metrics.data();
}

tidemark_error* tidemark_stats_vnodes(const tidemark_stats* stats, tidemark_slice table,
                                      const tidemark_vnode_stats** vnodes, size_t* count) {
  return Guard([&] {
    TM_REQUIRE_OUT(vnodes);
    TM_REQUIRE(stats);
    TM_REQUIRE(table);
    TM_REQUIRE(count);
    const std::vector<TableStats>& tables = stats->stats.tables;
    const auto found = std::ranges::find(tables, View(table), &TableStats::name);
    if (found == tables.end()) return NotFound("there is no table ", Quote(View(table)));
    const std::vector<tidemark_vnode_stats>& list = stats->vnodes[found - tables.begin()];
    *vnodes = list.data();
    *count = list.size();
    return absl::OkStatus();
  });
}

double tidemark_stats_write_amplification(const tidemark_stats* stats) {
  return stats->stats.WriteAmplification();
}

tidemark_error* tidemark_stats_to_prometheus(const tidemark_stats* stats, tidemark_buffer* result) {
  return Guard([&] {
    TM_REQUIRE(stats);
    TM_REQUIRE(result);
    result->bytes = stats->stats.ToPrometheus();
    return absl::OkStatus();
  });
}

tidemark_error* tidemark_to_prometheus(const tidemark_labelled_stats* stores, size_t count,
                                       tidemark_buffer* result) {
  return Guard([&] {
    TM_REQUIRE_ARRAY(stores, count);
    TM_REQUIRE(result);
    std::vector<LabelledStats> all;
    for (const tidemark_labelled_stats& store : std::span(stores, count)) {
      TM_REQUIRE(store.stats);
      TM_REQUIRE_ARRAY(store.labels, store.label_count);
      all.push_back({store.stats->stats, {.vnodes = store.vnodes}});
      for (const tidemark_label& label : std::span(store.labels, store.label_count)) {
        TM_REQUIRE(label.name);
        TM_REQUIRE(label.value);
        all.back().options.labels.emplace(View(label.name), View(label.value));
      }
    }
    result->bytes = ToPrometheus(all);
    return absl::OkStatus();
  });
}

void tidemark_stats_free(tidemark_stats* stats) { delete stats; }

}  // extern "C"
}  // namespace tidemark::internal
