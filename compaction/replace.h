#pragma once

#include <optional>
#include <set>
#include <string>

#include "compaction/picker.h"
#include "version/delta.h"

namespace tidemark::internal {

// A rectangle to take out of some files.
struct Cutout {
  bool Takes(const FileEntry& entry) const {
    return files.contains(entry.file->id) && sequences.Contains(entry.sequence) &&
           entry.vnodes.Intersects(vnodes);
  }

  std::set<FileId> files;
  SequenceRange sequences;  // After a merge of stores, one file can be in several tiers.
  VnodeSet vnodes;
  std::optional<std::string> below_key = {};  // All keys, if there is none.
};

// Adds to `delta` what takes the cutout out of `table`'s entries. An entry that is left with
// nothing goes, and with its last entry, a file.
void TakeOut(const TableVersion& table, const Cutout& cutout, TableDelta& delta);
// Adds to `delta` what removes just these of `table`'s entries.
void RemoveEntries(const TableVersion& table, const FileList& entries, TableDelta& delta);

}  // namespace tidemark::internal
