#include "compaction/hidden_rows.h"

#include <algorithm>

#include "read/get.h"

namespace tidemark::internal {

HiddenRows WeighHiddenRows(const TableView& view, Epoch safe_epoch) {
  HiddenRows weights;
  if (!view.HasMarkers()) return weights;
  double table_bytes = 1;
  for (const FileEntryPtr& entry : view.files->entries()) {
    Hidden& hidden = weights.in_files.emplace_back();
    double sampled = 0;
    double by_journal = 0;
    for (const RowSample& sample : entry->file->samples) {
      if (!entry->Covers(sample)) continue;
      const auto bytes = static_cast<double>(sample.raw_bytes);
      sampled += bytes;
      const Marker marker = FindMarker(view, sample.vnode, view.prefix.Of(sample.key), safe_epoch,
                                       entry->sequence, Blocking::kAllowed)
                                .value_or(Marker());
      if (!marker.Hides(entry->sequence, entry->is_spill ? entry->min_epoch : sample.epoch))
        continue;
      (marker.rank >= kFirstLayerRank ? by_journal : hidden.share) += bytes;
      if (marker.rank < kFirstLayerRank) hidden.through = std::max(hidden.through, marker.rank);
    }
    const auto entry_bytes = static_cast<double>(entry->usage.raw_bytes);
    hidden.share /= std::max(sampled, 1.0);
    weights.by_journal += entry_bytes * by_journal / std::max(sampled, 1.0);
    table_bytes += entry_bytes;
  }
  weights.by_journal /= table_bytes;
  return weights;
}

}  // namespace tidemark::internal
