#include "engine/store_stats.h"

#include <map>
#include <set>

#include "version/codec.h"
#include "version/vnode_sizes.h"
#include "version/waste.h"

namespace tidemark::internal {
namespace {

uint64_t Excess(uint64_t whole, uint64_t part) { return whole - std::min(whole, part); }

uint64_t FileBytesOf(const FileList& entries, std::set<FileId>& seen) {
  uint64_t bytes = 0;
  for (const FileEntryPtr& entry : entries) {
    if (seen.insert(entry->file->id).second) bytes += entry->file->bytes;
  }
  return bytes;
}

TableStats StatsOf(const TableVersion& table, const TableView& view, Epoch safe_epoch) {
  TableStats stats;
  stats.name = table.name;
  std::set<FileId> files;
  stats.bytes = FileBytesOf(*table.files, files);
  stats.files = files.size();
  stats.depth = view.files->depth();
  stats.watermark_bytes = EncodedSize(table.watermarks);
  for (const FileEntryPtr& entry : *table.files) stats.rows += entry->usage.rows;
  for (const Waste& waste : Weigh(*table.files, HorizonOf(table, safe_epoch)))
    stats.dead_bytes += static_cast<uint64_t>(waste.dead.sum());
  std::set<FileId> damaged;
  for (FileIndex i = 0; i < view.files->entries().size(); ++i) {
    if (view.files->reader(i)->is_damaged()) damaged.insert(view.files->entry(i).file->id);
  }
  stats.damaged_files = damaged.size();
  for (const auto& [vnode, usage] : SizesByVnode(*table.files)) stats.vnodes.push_back(usage);
  for (const Layer& layer : view.layers)
    stats.buffered_rows += layer.spill ? 0 : layer.rows.segment->rows();
  return stats;
}

MemoryStats MemoryStatsOf(Resources& resources) {
  const MemoryBudget& budget = resources.budget();
  const size_t cached = resources.cache().bytes();
  return {.budget_bytes = budget.limit(),
          .write_buffer_bytes =
              budget.used(MemoryUse::kWriteBuffer) + budget.used(MemoryUse::kEmptyRanges),
          .block_cache_bytes = cached,
          .pinned_block_bytes = Excess(budget.used(MemoryUse::kBlocks), cached),
          .open_file_bytes = budget.used(MemoryUse::kOpenFiles) + budget.used(MemoryUse::kVersions),
          .prefetch_bytes = budget.used(MemoryUse::kPrefetch),
          .compaction_bytes = budget.used(MemoryUse::kCompaction)};
}

}  // namespace

Stats GatherStats(StoreParts store) {
  Stats stats = store.context.io->counters.Sum();
  stats.memory = MemoryStatsOf(store.context.resources);
  if (const DiskCache* copies = store.context.io->copies) stats.cache.disk_bytes = copies->bytes();
  const std::shared_ptr<const StoreState> state = store.log.Current();
  const uint64_t held_bytes = store.files.HeldBytes();
  std::map<TableId, uint64_t> sealed_rows;
  std::set<FileId> spills;
  for (const std::shared_ptr<PendingRows>& rows : store.pending.List()) {
    for (const Layer& layer : rows->ListLayers(/*with_unsealed=*/true)) {
      if (layer.spill) stats.storage.spill_bytes += FileBytesOf(layer.spill->entries(), spills);
    }
    for (const Layer& layer : rows->ListLayers(/*with_unsealed=*/false))
      sealed_rows[rows->id()] += layer.spill ? 0 : layer.rows.segment->rows();
  }

  for (size_t i = 0; i < state->views.size(); ++i) {
    TableStats& table = stats.tables.emplace_back(
        StatsOf(*state->version.tables[i], *state->views[i], state->version.safe_epoch));
    table.buffered_rows += sealed_rows[state->version.tables[i]->id];
    stats.storage.live_bytes += table.bytes;
    stats.storage.dead_bytes += table.dead_bytes;
    stats.storage.damaged_files += table.damaged_files;
  }
  std::ranges::sort(stats.tables, {}, &TableStats::name);
  stats.storage.pinned_bytes =
      Excess(held_bytes, stats.storage.live_bytes + stats.storage.spill_bytes);
  return stats;
}

}  // namespace tidemark::internal
