// How far a local journal is known to have been synced, in a file of its own.
//
// A journal whose last records are damaged looks like one whose last write was torn, and one that
// was put back from an older copy looks whole. The mark tells both from the truth. It is written
// after each sync and is never synced itself, so it costs no wait, and can only be too low. A mark
// that is missing, torn or of another store says nothing.
//
//   0        8          16       24
//   | magic  | store id | number | XXH3 |
#pragma once

#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "journal/journal.h"
#include "storage/local_folder.h"

namespace tidemark::internal {

struct SyncMark {
  uint64_t store_id = 0;
  RecordNumber number = 0;
};

absl::StatusOr<std::optional<SyncMark>> ReadSyncMark(const LocalFolder& folder);

// For one thread at a time.
class SyncMarkWriter {
 public:
  explicit SyncMarkWriter(LocalFolder folder) : folder_(std::move(folder)) {}

  // Makes sure that the next Write has a file of its own. If it is not called, Write does that.
  absl::Status Prepare();
  // A failure leaves a mark that is too low, or none.
  absl::Status Write(const SyncMark& mark);

 private:
  const LocalFolder folder_;
  std::unique_ptr<File> file_;
  bool is_prepared_ = false;
};

}  // namespace tidemark::internal
