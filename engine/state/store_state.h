// All that is committed, at one moment: a version, and for each table the files and the journal's
// rows that make it up. Immutable once shared; a snapshot is a reference to one.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "read/table_view.h"
#include "version/delta.h"

namespace tidemark::internal {

struct StoreState {
  // The table is one of the version's.
  const std::shared_ptr<const TableView>& ViewOf(TableId table) const;

  // After so many, writing the retained commits once more costs each little.
  size_t RecordsWorthItsHistory() const {
    return std::min(version.commits.size() / 2, (commit_bytes + watermark_bytes) / (4 * kKiB));
  }

  Version version;
  std::vector<std::shared_ptr<const TableView>> views;  // As version.tables.
  size_t commit_bytes = 0;     // What the retained commits take, with their metadata.
  size_t watermark_bytes = 0;  // Likewise for the watermarks of epochs above the safe one.
  uint64_t rollbacks = 0;      // What a job wrote is of no use if this has changed since it began.
};

// Committed rows that are only in the journal and in memory, oldest first.
using JournalLayers = std::map<TableId, std::vector<Layer>>;

// The state for `version`. It takes from `previous`, which may be null, what has not changed; and
// the layers too, of the tables that `layers` does not name.
std::shared_ptr<StoreState> NewState(Version version, JournalLayers layers,
                                     const StoreState* previous,
                                     const std::shared_ptr<IoContext>& io, ReaderSource readers);

void RollBackLayers(std::vector<Layer>& layers, Epoch epoch);
size_t MemoryBytesOf(std::span<const Layer> layers);

}  // namespace tidemark::internal
