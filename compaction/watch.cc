#include "compaction/watch.h"

#include <algorithm>

namespace tidemark::internal {
namespace {

// With so many, a share of a twentieth is off by 5% of itself, as a rule.
constexpr uint64_t kSamplesOfATable = 8192;
constexpr uint64_t kMemoryOfASample = 192;

uint64_t FloorFor(const TableView& table, uint64_t store_bytes) {
  uint64_t table_bytes = 0;
  for (const FileEntryPtr& entry : table.files->entries()) table_bytes += entry->usage.raw_bytes;
  const uint64_t affordable =
      std::max(table.io->budget.shares().samples / kMemoryOfASample, kSamplesOfATable);
  return std::min(std::max({uint64_t{table.io->tuning.sample_bytes}, table_bytes / kSamplesOfATable,
                            store_bytes / affordable}),
                  RowSamples::kMaxFloor);
}

// Calls `visit(stored vnode, row)` for each of the layer's rows and markers in `vnodes`.
template <typename Visit>
void ForEachRow(const EpochSegment& rows, const VnodeSet& vnodes, Visit visit) {
  constexpr size_t kAhead = 8;
  size_t part = 0;
  rows.segment->ForEachVnode([&](Vnode stored, size_t count) {
    const SortedRows sorted = rows.RowsOfPart(part++);
    for (size_t i = 0; i < count && vnodes.Contains(RealVnode(stored)); ++i) {
      if (i + kAhead < count) PrefetchLine(sorted.refs[i + kAhead].row);
      if (sorted.epoch(i) <= rows.max_epoch) visit(stored, sorted.row(i));
    }
  });
}

std::vector<const RowSamples*> SamplesOf(const TableView& table, const Beneath& beneath) {
  std::vector<const RowSamples*> files;
  const auto add_files = [&](const FileSet& set, uint64_t below_sequence) {
    for (const FileEntryPtr& entry : set.entries()) {
      if (entry->sequence < below_sequence && entry->vnodes.Intersects(beneath.vnodes))
        files.push_back(&entry->file->samples);
    }
  };
  add_files(*table.files, beneath.below_sequence);
  for (const Layer& layer : beneath.layers) {
    if (layer.spill) add_files(*layer.spill, UINT64_MAX);
  }
  return files;
}

KeyWatch KeysOf(const TableView& table, const Beneath& beneath, uint64_t own_floor) {
  const std::vector<const RowSamples*> files = SamplesOf(table, beneath);
  const bool has_rows_in_memory =
      std::ranges::any_of(beneath.layers, [](const Layer& layer) { return !layer.spill; });
  uint64_t floor = has_rows_in_memory ? own_floor : 1;
  // Only what every file has drawn is sure to be known, whatever merges make of them.
  for (const RowSamples* samples : files) floor = std::max(floor, samples->floor);

  std::vector<KeyHash> hashes;
  for (const RowSamples* samples : files) {
    for (const RowSample& row : samples->rows) {
      if (!samples->IsWatched(row, floor) || !beneath.vnodes.Contains(row.vnode)) continue;
      const auto [hash, marker_hash] = samples->HashesOf(row, table.prefix);
      hashes.push_back(hash);
      if (!table.prefix.empty()) hashes.push_back(marker_hash);
    }
  }
  for (const Layer& layer : beneath.layers) {
    if (layer.spill) continue;
    ForEachRow(layer.rows, beneath.vnodes, [&](Vnode stored, const RowView& row) {
      const KeyHash hash = HashKey(stored, row.key);
      if (!IsDrawn(hash, row.raw_bytes(), floor)) return;
      hashes.push_back(hash);
      if (!table.prefix.empty())
        hashes.push_back(HashKey(MarkerVnode(stored), table.prefix.Of(row.key)));
    });
  }
  return {std::move(hashes), floor};
}

}  // namespace

Watch::Watch(const TableView& table, const Beneath& beneath, uint64_t store_bytes)
    : floor_(FloorFor(table, store_bytes)), keys_(KeysOf(table, beneath, floor_)) {}

RowSamples Watch::OverwritesIn(std::span<const Layer> layers, Epoch epoch) const {
  RowSamples found{.watch_floor = keys_.floor()};
  for (const Layer& layer : layers) {
    ForEachRow(layer.rows, VnodeSet::All(), [&](Vnode stored, const RowView& row) {
      const KeyHash hash = HashKey(stored, row.key);
      if (row.epoch <= epoch && keys_.Contains(hash))
        found.overwrites.push_back({hash, {row.epoch, row.is_delete}});
    });
  }
  return found;
}

}  // namespace tidemark::internal
