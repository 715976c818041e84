// One commit, from its preconditions to its record.
//
// It takes the right to each table's sealed parcels, and then the flush rights of the tables whose
// rows are too many for the record. Those go into SSTs, together with the table's older rows from
// the journal. Then it takes the log's turn and writes one record, which holds the other rows and
// names the files. If anything fails, the rights end and all stays as it was.
#pragma once

#include "engine/state/store_parts.h"

namespace tidemark::internal {

enum class RowsGo : uint8_t {
  kByTheirSize,
  kToFiles,  // And so do all that the journal has.
};

// For the commit queue to admit it.
absl::StatusOr<PendingTables::Admission> AdmitCommit(StoreParts store, Epoch epoch,
                                                     const CommitOptions& options);
// In its place in the queue.
absl::Status RunCommit(StoreParts store, PendingTables::Admission admission, Epoch epoch,
                       const CommitOptions& options, RowsGo rows_go) noexcept;

}  // namespace tidemark::internal
