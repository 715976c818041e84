#include "engine/state/store_state.h"

#include <algorithm>

#include "base/status.h"

namespace tidemark::internal {

namespace {

size_t BytesOf(const CommitInfo& commit) { return 2 * sizeof(commit) + commit.metadata.size(); }

// In time that follows what has changed.
size_t CommitBytesOf(const History<CommitInfo>& commits, const StoreState* previous) {
  size_t bytes = 0;
  size_t counted = 0;
  if (previous != nullptr) {
    const History<CommitInfo>& before = previous->version.commits;
    bytes = previous->commit_bytes;
    size_t begin = 0;
    size_t end = before.size();
    while (begin < end && before[begin].epoch < commits.front().epoch)
      bytes -= BytesOf(before[begin++]);
    while (begin < end && before[end - 1].epoch > commits.back().epoch)
      bytes -= BytesOf(before[--end]);
    counted = end - begin;
  }
  for (; counted < commits.size(); ++counted) bytes += BytesOf(commits[counted]);
  return bytes;
}

}  // namespace

const std::shared_ptr<const TableView>& StoreState::ViewOf(TableId table) const {
  const auto it = std::ranges::lower_bound(version.tables, table, {}, &TableVersion::id);
  TM_CHECK(it != version.tables.end() && (*it)->id == table);
  return views[static_cast<size_t>(it - version.tables.begin())];
}

std::shared_ptr<StoreState> NewState(Version version, JournalLayers layers,
                                     const StoreState* previous,
                                     const std::shared_ptr<IoContext>& io, ReaderSource readers) {
  auto state = std::make_shared<StoreState>(StoreState{std::move(version), {}});
  state->views.reserve(state->version.tables.size());
  state->commit_bytes = CommitBytesOf(state->version.commits, previous);
  size_t old = 0;
  for (const auto& table : state->version.tables) {
    state->watermark_bytes += table->watermarks.history_bytes();
    const size_t old_count = previous == nullptr ? 0 : previous->views.size();
    while (old < old_count && previous->version.tables[old]->id < table->id) ++old;
    const bool existed = old < old_count && previous->version.tables[old]->id == table->id;
    const bool same_files = existed && previous->version.tables[old]->files == table->files;
    const auto changed = layers.find(table->id);
    if (same_files && changed == layers.end() &&
        (previous->version.tables[old] == table ||
         previous->views[old]->options == table->options)) {
      state->views.push_back(previous->views[old]);
      continue;
    }
    TableView view{io, table->options,
                   same_files ? previous->views[old]->files
                              : std::make_shared<const FileSet>(*table->files, readers)};
    if (changed != layers.end()) {
      view.layers = std::move(changed->second);
    } else if (existed) {
      view.layers = previous->views[old]->layers;
    }
    view.depth_cost = existed ? previous->views[old]->depth_cost : std::make_shared<DepthCost>();
    if (existed && previous->version.tables[old]->next_sequence != table->next_sequence)
      view.depth_cost->Fade();
    state->views.push_back(std::make_shared<const TableView>(std::move(view)));
  }
  return state;
}

void RollBackLayers(std::vector<Layer>& layers, Epoch epoch) {
  std::erase_if(layers, [&](const Layer& layer) { return layer.rows.min_epoch > epoch; });
  for (Layer& layer : layers) layer.rows.max_epoch = std::min(layer.rows.max_epoch, epoch);
}

size_t MemoryBytesOf(std::span<const Layer> layers) {
  size_t bytes = 0;
  for (const Layer& layer : layers) bytes += layer.spill ? 0 : layer.rows.segment->memory_bytes();
  return bytes;
}

}  // namespace tidemark::internal
