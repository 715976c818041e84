// The one compaction policy, as pure functions of a version.
//
// The files that one flush or merge wrote share a sequence, and are a tier. A merge takes whole
// tiers that are neighbours in age, so no file is ever left between its inputs, and its output
// takes the newest input's sequence. The rectangles decide only whether a merge is needed at all.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/tuning.h"
#include "version/runs.h"
#include "version/version.h"

namespace tidemark::internal {

struct SequenceRange {
  uint64_t first = 0;
  uint64_t last = 0;

  bool Contains(uint64_t sequence) const { return first <= sequence && sequence <= last; }
  bool Overlaps(const SequenceRange& other) const {
    return first <= other.last && other.first <= last;
  }
};

enum class MergeReason : uint8_t {
  kDepth,
  kSmallFiles,
  kDeadRows,
  kDeletes,
  kHiddenRows,
  kSkippedRows,
  kRequested
};

// Rows that markers hide are worth a merge once they are this part of it.
inline constexpr double kManyHidden = 0.3;

// Of an entry.
struct Hidden {
  double share = 0;      // Of its bytes.
  uint64_t through = 0;  // The highest sequence of the markers that hide them.
};

struct MergePick {
  MergeReason reason;
  SequenceRange sequences;
  FileList inputs;  // All entries in the range, or a single one that is to be rewritten.
};

struct PickerInput {
  const TableVersion& table;
  const RunIndex& runs;  // Of the table's files.
  Epoch safe_epoch;
  std::span<const SequenceRange> busy;  // Being merged.
  const Tuning& tuning;
  // The raw bytes that are worth rewriting for what depth has cost the table's readers.
  uint64_t read_credit = 0;
  // More tiers are about to come, so a merge that waits will take more of them for its price.
  bool is_in_burst = false;
  std::span<const SequenceRange> failing = {};  // Not being merged, and not to be tried now.
  std::span<const Hidden> hidden = {};          // For each entry, or for none.
  // The raw bytes that are worth rewriting for the dead rows that snapshots have passed over.
  uint64_t skip_credit = 0;
};

// The entries that can go unread.
FileList PickDeadFiles(const PickerInput& input);
// The most useful merge, if any is due.
std::optional<MergePick> PickMerge(const PickerInput& input);
// All files, if there are any.
std::optional<MergePick> PickEverything(const TableVersion& table);

}  // namespace tidemark::internal
