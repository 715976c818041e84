// Writes what retained epochs need of a view's rows as new files.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "compaction/file_cutter.h"
#include "read/table_view.h"

namespace tidemark::internal {

// Borrows all that it points to.
struct RewriteRules {
  Epoch safe_epoch = 0;
  const VnodeWatermarks* watermarks = nullptr;  // At the safe epoch.
  // All that is older than the input lies in these files, below this sequence. If they are null,
  // anything may, and every delete is kept.
  const FileSet* table_files = nullptr;
  uint64_t first_sequence = UINT64_MAX;
  Codec codec = Codec::kLz4;
  bool as_spill = false;       // The input is of one epoch, which the files leave to their entries.
  bool is_background = false;  // Nobody waits for it, so a flush leaves a core to the writers.
  Lane lane = Lane::kFlush;    // Whose threads a flush uses.
  // Of one vnode: stop at the next key outside a marked prefix after writing so many raw bytes.
  std::optional<uint64_t> stop_after_bytes = {};
  std::function<bool()> is_cancelled = {};  // Once it holds, the run ends with CANCELLED.
  // Writes a delete for each row that a marker hides, and no marker. Nothing is older than the
  // input.
  bool expands_markers = false;
  // Once there are many, versions that the newest epoch does not see go to files of their own.
  bool parts_history = false;
  Selection epochs = {};  // Just the versions that its bounds on epochs take.
  Sampling sampling = {};
};

struct Rewritten {
  WrittenFiles files;
  std::optional<std::string> stopped_at = {};  // The first key that was not dealt with.
};

// Files go to the storage of `out`, which need not be the view's.
absl::StatusOr<Rewritten> Rewrite(const TableView& input, const VnodeSet& vnodes,
                                  const RewriteRules& rules, IoContext& out, FileKeeper& keeper);

// What a table's setting comes to.
Codec CodecFor(Compression compression, const Storage& storage, bool is_large_and_oldest = false);

}  // namespace tidemark::internal
