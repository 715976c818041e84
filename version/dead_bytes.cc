#include "version/dead_bytes.h"

namespace tidemark::internal {
namespace {

bool IsSampleExpired(const RowSample& sample, const Alive& alive) {
  if (!sample.is_delete && sample.time < alive.min_time) return true;
  // A key that was cut short may go on in any way.
  const bool may_reach =
      sample.key.size() >= RowSample::kKeyBytes && alive.keys.lower.starts_with(sample.key);
  return !may_reach && !alive.keys.Contains(sample.key);
}

}  // namespace

bool IsExpired(const FileEntry& entry, const VnodeWatermarks& watermarks) {
  return watermarks.AllOf(entry.vnodes, [&](const Alive& alive) {
    return entry.max_time < alive.min_time || entry.EndsBefore(alive.keys.lower) ||
           alive.keys.EndsBefore(entry.min_key);
  });
}

Waste EstimateWaste(const FileEntry& entry, const TableVersion& table, Epoch safe_epoch) {
  const VnodeWatermarks& watermarks = *table.watermarks.folded();
  double rows = 0;
  double bytes = 0;
  Waste waste;
  for (const RowSample& sample : entry.file->samples) {
    if (!entry.Covers(sample)) continue;
    const Epoch epoch = entry.is_spill ? entry.min_epoch : sample.epoch;
    const bool overwritten =
        sample.newer_epoch != 0 && sample.newer_epoch <= std::min(safe_epoch, entry.max_epoch);
    const Alive& alive = watermarks.AliveIn(sample.vnode);
    // A marker outlives a watermark that falls inside its prefix.
    const bool may_reach_on =
        entry.has_markers() && sample.is_delete && alive.keys.lower.starts_with(sample.key);
    rows += 1;
    bytes += static_cast<double>(sample.raw_bytes);
    if (epoch > entry.max_epoch || overwritten ||
        (!may_reach_on && IsSampleExpired(sample, alive))) {
      waste.dead += static_cast<double>(sample.raw_bytes);
    } else if (sample.is_delete && epoch <= safe_epoch) {
      waste.deletes += 1;
    }
  }
  if (bytes == 0) return {};
  return {waste.dead / bytes, waste.deletes / rows};
}

uint64_t DeadBytes(const FileEntry& entry, const TableVersion& table, Epoch safe_epoch) {
  if (IsExpired(entry, *table.watermarks.folded())) return entry.usage.bytes;
  return static_cast<uint64_t>(EstimateWaste(entry, table, safe_epoch).dead *
                               static_cast<double>(entry.usage.bytes));
}

}  // namespace tidemark::internal
