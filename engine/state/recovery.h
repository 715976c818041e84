// From what a journal holds to exactly its last commit. Reads no SST.
#pragma once

#include "absl/status/statusor.h"
#include "engine/state/store_state.h"
#include "journal/journal.h"

namespace tidemark::internal {

struct Recovered {
  Version version;
  JournalLayers layers;  // They are charged to the budget, and must not outlive it.
};

// Each gives DATA_LOSS, naming the file, for contents that do not make a valid version.
absl::StatusOr<Version> RecoverVersion(const JournalContents& contents);
absl::StatusOr<Recovered> Recover(const JournalContents& contents, MemoryBudget& budget);

}  // namespace tidemark::internal
