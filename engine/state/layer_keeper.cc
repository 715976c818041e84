#include "engine/state/layer_keeper.h"

#include <utility>

namespace tidemark::internal {

JournalLayers LayerKeeper::After(const StoreState& state, const Delta& delta, JournalLayers rows,
                                 const Version& next) {
  JournalLayers result;
  const auto layers_of = [&](TableId id) -> std::vector<Layer>& {
    const auto [it, is_new] = result.try_emplace(id);
    if (is_new) {
      const std::vector<Layer>& before = state.ViewOf(id)->layers;
      it->second.reserve(before.size() + 1);
      it->second = before;
    }
    return it->second;
  };
  if (delta.dropped_table) fusers_.erase(*delta.dropped_table);
  if (delta.rollback) {
    Forget();
    for (const auto& table : next.tables) RollBackLayers(layers_of(table->id), *delta.rollback);
  }
  for (const TableDelta& table : delta.tables) {
    if (!table.flushed_through) continue;
    if (const auto it = fusers_.find(table.table); it != fusers_.end())
      it->second.ForgetThrough(*table.flushed_through);
    std::erase_if(layers_of(table.table),
                  [&](const Layer& layer) { return layer.first_record <= *table.flushed_through; });
  }
  for (auto& [id, added] : rows) {
    std::vector<Layer>& layers = layers_of(id);
    LayerFuser& fuser = fusers_.try_emplace(id, budget_).first->second;
    for (Layer& layer : added) {
      layer.first_record = layer.last_record = next.number;
      layers.push_back(std::move(layer));
      fuser.Advance(layers, rights_.FixedThrough(id), next.safe_epoch);
    }
  }
  return result;
}

}  // namespace tidemark::internal
