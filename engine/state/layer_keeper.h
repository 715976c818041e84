// Says what a record makes of the journal's rows in memory, and fuses their layers as they come.
// For whoever holds the log's turn.
#pragma once

#include <map>

#include "engine/state/flush_rights.h"
#include "engine/state/layer_fuser.h"
#include "engine/state/store_state.h"

namespace tidemark::internal {

class LayerKeeper {
 public:
  LayerKeeper(MemoryBudget& budget, const FlushRights& rights) : budget_(budget), rights_(rights) {}

  // The layers of the tables in which `delta`, with its `rows`, changes them.
  JournalLayers After(const StoreState& state, const Delta& delta, JournalLayers rows,
                      const Version& next);
  // If that was not published, the fusions have gone ahead of the state.
  void Forget() { fusers_.clear(); }

 private:
  MemoryBudget& budget_;
  const FlushRights& rights_;
  std::map<TableId, LayerFuser> fusers_;
};

}  // namespace tidemark::internal
