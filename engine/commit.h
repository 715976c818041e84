// One commit, from its preconditions to its record.
//
// A table's rows go into the record if they are few, and otherwise into SSTs that the record names,
// together with the table's older rows from the journal. If anything fails, all stays as it was.
#pragma once

#include <memory>
#include <vector>

#include "engine/version_log.h"

namespace tidemark::internal {

// With the core's mutex held. If it passes, the commit counts as under way, and must be run.
absl::Status AdmitCommit(Core& core, Epoch epoch, const CommitOptions& options);

// In the sequencer's turn. It does not throw.
absl::Status RunCommit(Core& core, FileRegistry& files, VersionLog& log, Epoch epoch,
                       const CommitOptions& options);

}  // namespace tidemark::internal
