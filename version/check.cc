#include "version/check.h"

#include <map>
#include <set>

#include "base/status.h"
#include "base/text.h"

namespace tidemark::internal {
namespace {

absl::Status CheckCommits(const Version& version) {
  const History<CommitInfo>& commits = version.commits;
  if (commits.empty()) return DataLoss("there is no commit");
  if (commits.front().epoch < version.safe_epoch || commits.front().time < WallTime()) {
    return DataLoss("commit ", commits.front().epoch, " lies before the retained range");
  }
  for (size_t i = 1; i < commits.size(); ++i) {
    if (commits[i].epoch <= commits[i - 1].epoch || commits[i].time < commits[i - 1].time) {
      return DataLoss("commit ", commits[i].epoch, " is out of order");
    }
  }
  if (version.retention.commits == 0 || version.retention.age.count() < 0) {
    return DataLoss("the retention keeps no commit");
  }
  return absl::OkStatus();
}

absl::Status CheckEntry(const FileEntry& entry, const Version& version, const TableVersion& table) {
  if (entry.vnodes.empty() || !version.VnodesOf(table).Contains(entry.vnodes)) {
    return DataLoss("its vnodes are not the table's");
  }
  if (KeyLess(entry.max_key, entry.min_key)) return DataLoss("its keys are out of order");
  if (KeyLess(entry.max_key, entry.last_marker)) return DataLoss("its markers pass its keys");
  if (entry.min_epoch == 0 || entry.min_epoch > entry.max_epoch ||
      std::max(entry.max_epoch, entry.history_from) > version.committed_epoch() ||
      (entry.is_spill && entry.min_epoch != entry.max_epoch)) {
    return DataLoss("its epochs are not committed ones");
  }
  if (entry.sequence >= table.next_sequence) return DataLoss("its sequence is yet to come");
  const FileInfo& file = *entry.file;
  if (file.tail_bytes > file.bytes || file.profile_bytes > file.bytes - file.tail_bytes)
    return DataLoss("its tail is larger than itself");
  return absl::OkStatus();
}

absl::Status CheckFiles(const Version& version, const TableVersion& table) {
  const FileList& files = *table.files;
  for (size_t i = 0; i < files.size(); ++i) {
    const FileEntry& entry = *files[i];
    const std::string path = entry.file->id.Path();
    TM_RETURN_IF_ERROR(WithContext(CheckEntry(entry, version, table), path));
    if (i > 0 && files[i - 1]->sequence < entry.sequence) return DataLoss(path, " is out of order");
    // Nothing would say which of two such files is the newer.
    for (size_t j = i + 1; j < files.size() && files[j]->sequence == entry.sequence; ++j) {
      if (entry.Overlaps(*files[j])) {
        return DataLoss(path, " overlaps ", files[j]->file->id.Path(), " of the same sequence");
      }
    }
  }
  return absl::OkStatus();
}

absl::Status CheckWatermarks(const Version& version, const TableVersion& table) {
  if (table.watermarks.last_moved() > version.committed_epoch()) {
    return DataLoss("it has a watermark that is not committed");
  }
  if (table.watermarks.CanFold(version.safe_epoch))
    return DataLoss("its watermarks are not folded");
  const VnodeSet held = version.VnodesOf(table);
  for (const Watermark& group : table.watermarks.latest()->Groups()) {
    if (!held.Contains(group.vnodes)) return DataLoss("it has a watermark outside its vnodes");
  }
  return absl::OkStatus();
}

absl::Status CheckTable(const Version& version, const TableVersion& table) {
  if (const absl::Status status = CheckTableInfo(table.name, table.options); !status.ok()) {
    return DataLoss(status.message());
  }
  if (table.id >= version.next_table_id) return DataLoss("its id is yet to come");
  if (table.flushed_through > version.number) return DataLoss("it is flushed past the journal");
  TM_RETURN_IF_ERROR(CheckWatermarks(version, table));
  return CheckFiles(version, table);
}

}  // namespace

absl::Status CheckVersion(const Version& version) {
  TM_RETURN_IF_ERROR(CheckCommits(version));
  std::set<std::string_view> names;
  std::map<FileId, TableId> owners;
  TableId previous{};
  for (const auto& table : version.tables) {
    const std::string context = Cat("table ", Quote(table->name));
    if (!names.insert(table->name).second || table->id <= previous) {
      return DataLoss(context, " is there twice, or out of order");
    }
    previous = table->id;
    TM_RETURN_IF_ERROR(WithContext(CheckTable(version, *table), context));
    for (const FileEntryPtr& entry : *table->files) {
      if (owners.try_emplace(entry->file->id, table->id).first->second != table->id) {
        return DataLoss(entry->file->id.Path(), " belongs to two tables");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace tidemark::internal
