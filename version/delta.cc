#include "version/delta.h"

#include <algorithm>
#include <set>

#include "base/status.h"

namespace tidemark::internal {
namespace {

// Puts a copy in the table's place, and returns it for changing.
TableVersion& Unshare(std::shared_ptr<const TableVersion>& table) {
  auto copy = std::make_shared<TableVersion>(*table);
  table = copy;
  return *copy;
}

absl::Status ApplyRollback(Epoch epoch, Version& version) {
  if (!version.CommitAt(epoch).ok())
    return DataLoss("it rolls back to ", epoch, ", which is no commit");
  version.commits.Narrow(0, CommitsBelow(version.commits, epoch) + 1);
  version.clock_doubt = {};
  version.last_drop = std::min(version.last_drop, std::optional(epoch));
  for (auto& shared : version.tables) {
    TableVersion& table = Unshare(shared);
    table.follows_drop = std::min(table.follows_drop, std::optional(epoch));
    table.watermarks.RollBack(epoch);
    table.files = std::make_shared<const FileList>(FilesUpTo(*table.files, epoch));
  }
  return absl::OkStatus();
}

absl::Status ApplyToFiles(const TableDelta& delta, TableVersion& table) {
  const std::set<FileId> removed(delta.removed.begin(), delta.removed.end());
  std::set<FileId> found;
  FileList files = delta.added;
  for (const FileEntryPtr& entry : *table.files) {
    if (removed.contains(entry->file->id)) {
      found.insert(entry->file->id);
    } else {
      files.push_back(entry);
    }
  }
  if (found.size() != removed.size()) return DataLoss("it removes a file that is not there");
  SortNewestFirst(files);
  if (!files.empty()) table.next_sequence = std::max(table.next_sequence, files[0]->sequence + 1);
  table.files = std::make_shared<const FileList>(std::move(files));
  return absl::OkStatus();
}

absl::Status ApplyToTable(const TableDelta& delta, Version& version) {
  const auto it = std::ranges::lower_bound(version.tables, delta.table, {}, &TableVersion::id);
  if (it == version.tables.end() || (*it)->id != delta.table) return DataLoss("it names no table");
  const bool changes_files = !delta.removed.empty() || !delta.added.empty();
  if (delta.watermarks.empty() && !changes_files && !delta.flushed_through && !delta.options)
    return absl::OkStatus();
  TableVersion& table = Unshare(*it);
  if (delta.options && !CheckAlteration(table, *delta.options).ok())
    return DataLoss("its options do not fit the table");
  table.options = delta.options.value_or(table.options);
  for (const auto& [epoch, groups] : delta.watermarks) {
    const auto suits = [&](const Watermark& group) {
      return Suits(group.bound, table.options.watermark);
    };
    if (epoch <= table.watermarks.last_moved() || epoch > version.committed_epoch() ||
        !std::ranges::all_of(groups, suits)) {
      return DataLoss("its watermarks for epoch ", epoch, " do not fit the table");
    }
    table.watermarks.Append(epoch, groups);
  }
  table.flushed_through = delta.flushed_through.value_or(table.flushed_through);
  return changes_files ? ApplyToFiles(delta, table) : absl::OkStatus();
}

}  // namespace

FileList FilesUpTo(const FileList& files, Epoch epoch) {
  FileList kept;
  for (const FileEntryPtr& entry : files) {
    if (std::max(entry->max_epoch, entry->history_from) <= epoch) {
      kept.push_back(entry);
    } else if (entry->min_epoch <= epoch) {
      FileEntry lowered = *entry;
      lowered.max_epoch = std::min(entry->max_epoch, epoch);
      lowered.history_from = 0;
      kept.push_back(Share(std::move(lowered)));
    }
  }
  return kept;
}

absl::StatusOr<Version> Apply(const Version& version, const Delta& delta) {
  Version next = version;
  ++next.number;
  if (delta.ChangesContents()) next.exported_from.reset();
  if (delta.created_table) {
    if (delta.created_id.value_or(next.next_table_id) != next.next_table_id)
      return DataLoss("its table has the wrong id");
    const auto table = std::make_shared<TableVersion>(next.next_table_id, *delta.created_table);
    table->follows_drop = next.last_drop;
    next.tables.push_back(table);
    next.next_table_id = TableId{static_cast<uint64_t>(next.next_table_id) + 1};
  }
  if (delta.dropped_table) {
    const auto is_dropped = [&](const auto& table) { return table->id == *delta.dropped_table; };
    if (std::erase_if(next.tables, is_dropped) == 0) return DataLoss("it drops no table");
    next.last_drop = next.committed_epoch();
  }
  if (delta.rollback) TM_RETURN_IF_ERROR(ApplyRollback(*delta.rollback, next));
  if (delta.commit) {
    if (delta.commit->epoch <= next.committed_epoch()) {
      return DataLoss("its commit ", delta.commit->epoch, " is not later than the last one");
    }
    AddCommit(*delta.commit, next.commits, next.clock_doubt);
  }
  for (const uint64_t session : delta.sessions) next.AddSession(session);
  next.retention = delta.retention.value_or(next.retention);
  for (const TableDelta& table : delta.tables) TM_RETURN_IF_ERROR(ApplyToTable(table, next));
  if (delta.safe_epoch) {
    if (!next.CheckReadable(*delta.safe_epoch).ok())
      return DataLoss("its safe epoch is not retained");
    next.safe_epoch = *delta.safe_epoch;
    next.commits.Narrow(CommitsBelow(next.commits, next.safe_epoch), next.commits.size());
    for (auto& table : next.tables) {
      if (table->watermarks.CanFold(next.safe_epoch))
        Unshare(table).watermarks.Fold(next.safe_epoch);
    }
  }
  return next;
}

}  // namespace tidemark::internal
