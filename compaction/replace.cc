#include "compaction/replace.h"

#include <algorithm>
#include <map>

namespace tidemark::internal {
namespace {

// A delta removes whole files, so it adds again what is left of them. `keep` does that for an
// entry.
template <typename Keep>
void ReplaceEntries(const TableVersion& table, const std::set<FileId>& files, TableDelta& delta,
                    Keep keep) {
  delta.removed.insert(delta.removed.end(), files.begin(), files.end());
  for (const FileEntryPtr& entry : *table.files) {
    if (files.contains(entry->file->id)) keep(entry);
  }
}

}  // namespace

void TakeOut(const TableVersion& table, const Cutout& cutout, TableDelta& delta) {
  const auto is_cut = [&](const FileEntry& entry) {
    return cutout.Takes(entry) && (!cutout.below_key || entry.min_key < *cutout.below_key);
  };
  std::set<FileId> touched;
  for (const FileEntryPtr& entry : *table.files) {
    if (is_cut(*entry)) touched.insert(entry->file->id);
  }
  ReplaceEntries(table, touched, delta, [&](const FileEntryPtr& entry) {
    if (!is_cut(*entry)) {
      delta.added.push_back(entry);
      return;
    }
    FileEntry beside = *entry;
    beside.vnodes = entry->vnodes - cutout.vnodes;
    if (!beside.vnodes.empty()) delta.added.push_back(Share(std::move(beside)));
    if (cutout.below_key && *cutout.below_key <= entry->max_key) {
      FileEntry above = *entry;
      above.vnodes = entry->vnodes & cutout.vnodes;
      above.min_key = *cutout.below_key;
      delta.added.push_back(Share(std::move(above)));
    }
  });
}

void RemoveEntries(const TableVersion& table, const FileList& entries, TableDelta& delta) {
  const std::set<FileEntryPtr> going(entries.begin(), entries.end());
  std::set<FileId> touched;
  std::map<FileId, uint64_t> gone;  // With their sizes.
  for (const FileEntryPtr& entry : entries) {
    touched.insert(entry->file->id);
    gone[entry->file->id] = entry->file->bytes;
  }
  ReplaceEntries(table, touched, delta, [&](const FileEntryPtr& entry) {
    if (going.contains(entry)) return;
    delta.added.push_back(entry);
    gone.erase(entry->file->id);
  });
  delta.freed.files += gone.size();
  for (const auto& [id, bytes] : gone) delta.freed.bytes += bytes;
}

}  // namespace tidemark::internal
