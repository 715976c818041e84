#include "read/vnode_rows.h"

namespace tidemark::internal {
size_t VnodeRows::FirstBatchRows() const {
  return std::min<uint64_t>(plan_.limit.value_or(UINT64_MAX), 4);
}

void VnodeRows::AddRuns(const FileSet& files, std::optional<uint64_t> layer_rank) {
  for (const RunIndex::Run& run : files.runs().StripOf(query_.vnode).runs) {
    if (run_cursors_.emplace_back(files, run, query_, ahead_, layer_rank, FirstBatchRows())
            .empty()) {
      run_cursors_.pop_back();
    }
  }
}

void VnodeRows::AddRows(const SortedRows& rows, Epoch max_epoch, uint64_t rank, Epoch after_epoch) {
  if (rows.refs.empty()) return;
  Selection selection = query_.selection;
  selection.max_epoch = max_epoch;
  selection.after_epoch = std::max(selection.after_epoch, after_epoch);
  if (buffer_cursors_.emplace_back(rows, selection, rank, FirstBatchRows()).empty())
    buffer_cursors_.pop_back();
}

void VnodeRows::AddView() {
  if (view_.files && view_.files->min_epoch() <= plan_.selection.max_epoch &&
      query_.min_rank < kFirstLayerRank) {
    run_cursors_.reserve(view_.files->runs().depth());
    AddRuns(*view_.files, std::nullopt);
    // A long scan is hardly slower for having more cursors to start.
    if (plan_.limit || plan_.selection.keys.upper)
      view_.NoteDepth(run_cursors_.size(), DepthCost::kPerCursor);
  }
  for (size_t i = 0; i < view_.layers.size(); ++i) {
    const Layer& layer = view_.layers[i];
    const uint64_t rank = kFirstLayerRank + i;
    if (rank < query_.min_rank || layer.rows.min_epoch > plan_.selection.max_epoch ||
        layer.rows.max_epoch <= query_.selection.after_epoch)
      continue;
    if (layer.spill) {
      AddRuns(*layer.spill, rank);
    } else {
      AddRows(layer.rows.RowsOf(query_.stored_vnode()),
              std::min(layer.rows.max_epoch, plan_.selection.max_epoch), rank,
              layer.rows.min_epoch - 1);
    }
  }
}

void VnodeRows::Start(Vnode vnode, const KeyRange& keys, const PinnedRows* own,
                      const std::vector<RowRef>* copied, const Marker& floor) {
  // Not by clear(), which would also give up their room.
  while (!run_cursors_.empty()) run_cursors_.pop_back();
  while (!buffer_cursors_.empty()) buffer_cursors_.pop_back();
  query_ = plan_.QueryFor(vnode);
  query_.selection.keys.Intersect(keys);
  query_.min_rank = floor.rank;
  if (floor.epoch > query_.selection.after_epoch) query_.selection.after_epoch = floor.epoch - 1;

  if (!query_.selection.keys.empty()) {
    const auto own_spans = own != nullptr ? own->SpansOf(vnode) : PinnedRows::Spans();
    if (copied != nullptr) {
      if (floor.rank <= kCopiedRank) AddRows({*copied, nullptr, kMaxEpoch}, kMaxEpoch, kCopiedRank);
    } else {
      buffer_cursors_.reserve(view_.layers.size() + own_spans.size());
      AddView();
    }
    uint64_t rank = kFirstOwnRank;
    for (const auto refs : own_spans) AddRows({refs, nullptr, kMaxEpoch}, kMaxEpoch, rank++);
  }

  absl::InlinedVector<Cursor*, 24> cursors;
  for (RunCursor& cursor : run_cursors_) cursors.push_back(&cursor);
  for (BufferCursor& cursor : buffer_cursors_) cursors.push_back(&cursor);
  const KeyRange& range = query_.selection.keys;
  tree_.Start(cursors, plan_.selection.reverse,
              cursors.size() > 1 && range.upper ? SharedBytes(range.lower, *range.upper) : 0);
  if (view_.files && !plan_.limit && ahead_.WarmsAhead()) WarmNextStrip(*view_.files);
}

// Where files are cut by vnode, a run's next file lies in the next strip.
void VnodeRows::WarmNextStrip(const FileSet& files) {
  const std::vector<RunIndex::Strip>& strips = files.runs().strips();
  const RunIndex::Strip* const strip = &files.runs().StripOf(query_.vnode);
  if (std::exchange(strip_, strip) == strip) return;
  const bool reverse = plan_.selection.reverse;
  if (!reverse && strip == &strips.back()) return;
  const std::optional<Vnode> next =
      plan_.VnodeFrom(static_cast<int32_t>(reverse ? strip->begin - 1 : strip[1].begin));
  if (!next) return;
  const BlockQuery query = plan_.QueryFor(*next);
  for (const RunIndex::Run& run : files.runs().StripOf(*next).runs) {
    const RunCursor cursor(files, run, query, ahead_, std::nullopt, 1);
    cursor.WarmAheadUnlessIn(query_.vnode);
  }
}

}  // namespace tidemark::internal
