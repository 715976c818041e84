// The one compaction policy, as pure functions of a version. Each rule answers one cost.
//
// The files that one flush or merge wrote are a tier. They share a sequence, but for their history,
// which has a lower one. A merge takes tiers that are neighbours in age, so no file is ever left
// between its inputs, and its output takes the newest input's sequence. The rectangles decide only
// whether a merge is needed at all.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/tuning.h"
#include "version/runs.h"
#include "version/waste.h"

namespace tidemark::internal {

struct SequenceRange {
  uint64_t first = 0;
  uint64_t last = 0;

  bool Contains(uint64_t sequence) const { return first <= sequence && sequence <= last; }
  bool Overlaps(const SequenceRange& other) const {
    return first <= other.last && other.first <= last;
  }
};

enum class MergeReason : uint8_t { kReadDepth, kSpace, kFileCount, kRequest };

std::string_view NameOf(MergeReason reason);

struct MergePick {
  MergeReason reason;
  std::string_view cause;  // For people. It completes "because".
  SequenceRange sequences;
  FileList inputs;  // All entries in the range, or a single one that is to be rewritten.
};

enum class Activity : uint8_t {
  kJustOpened,  // What a rescale has cut off is left alone, so that a restore writes nothing.
  kBusy,
  kIdle,
};

struct PickerInput {
  const TableVersion& table;
  const RunIndex& runs;           // Of the table's files.
  std::span<const Waste> wastes;  // Likewise.
  Epoch safe_epoch;
  std::span<const SequenceRange> busy;  // Being merged.
  const Tuning& tuning;
  Activity activity = Activity::kIdle;
  std::span<const SequenceRange> failing = {};  // Not being merged, and not to be tried now.
  // The raw bytes that are worth rewriting for what depth has cost the table's readers,
  uint64_t read_credit = 0;
  uint64_t skip_credit = 0;         // and for the dead rows that snapshots have passed over.
  bool lies_over_more = false;      // The files are spills, so a merge keeps their deletes.
  bool has_too_many_files = false;  // The runtime's take much of its memory.
};

// The entries that can go unread. It needs no wastes.
FileList PickDeadFiles(const PickerInput& input);
// The most useful merge, if any is due.
std::optional<MergePick> PickMerge(const PickerInput& input);
// All files, if there are any.
std::optional<MergePick> PickEverything(const TableVersion& table);

// Whether the files take more room than the table's activity allows.
bool IsWasteful(const PickerInput& input);
// Whether merges have fallen so far behind the dead bytes that writers should wait for them.
bool IsBloated(const PickerInput& input);

}  // namespace tidemark::internal
